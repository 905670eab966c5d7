"""The papers' models and graphs, kept as the text files that a user would write.

``NAME.txt`` is a model with a default change, and ``NAME.KIND.txt`` a graph. Its first line describes it.
Wherever a path is expected, ``example:NAME`` means one of them.
"""

from typing import TYPE_CHECKING

from symrsv.core.inputs import EXAMPLES, locate, read_text
from symrsv.errors import ModelError

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.model import Model

__all__ = ["description", "kind", "load", "names", "text"]


def names() -> list[str]:
    """The examples' names: the models first, then the graphs.

    Examples
    --------
    >>> "growth" in sr.examples.names()
    True
    """
    parts = [file.name.split(".") for file in EXAMPLES.glob("*.txt")]
    return [name for _, name in sorted((len(part), part[0]) for part in parts)]


def load(name: str) -> "Model | Graph":
    """The example as a `Model` that carries its default change, or as a `Diagram` or `PAG`.

    Parameters
    ----------
    name : str
        One of `names`.

    Examples
    --------
    >>> sr.rsv(sr.examples.load("fishermen"))["F[1]"]
    1/100
    """
    if kind(name) == "model":
        from symrsv.model.model import Model

        return Model.read(f"example:{name}")
    from symrsv.formats.graphs.reading import read_graph

    return read_graph(f"example:{name}", kind(name))


def kind(name: str) -> str:
    """``"model"``, ``"diagram"`` or ``"pag"``.

    Parameters
    ----------
    name : str
        One of `names`.

    Examples
    --------
    >>> sr.examples.kind("front-door")
    'diagram'
    """
    return locate(f"example:{name}", ModelError).stem.partition(".")[2] or "model"


def text(name: str) -> str:
    """The example's file, with its comments.

    Parameters
    ----------
    name : str
        One of `names`.

    Examples
    --------
    >>> sr.examples.text("rocks-1").splitlines()[-1]
    'BS = ST or BT'
    """
    return read_text(f"example:{name}", ModelError)


def description(name: str) -> str:
    """What the example is, in one line.

    Parameters
    ----------
    name : str
        One of `names`.

    Examples
    --------
    >>> sr.examples.description("growth")
    "Solow's (1956) growth model: ..."
    """
    return text(name).partition("\n")[0].lstrip("# ")
