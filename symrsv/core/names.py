"""Names of nodes and parameters: how users give them, and how model text spells them."""

import re
from collections.abc import Iterable
from numbers import Integral

from symrsv.core.inputs import normalise
from symrsv.errors import ModelError

KEYWORDS = frozenset({"if", "else", "and", "or", "not", "True", "False"})

# After a first letter: letters, digits, dots, and the marks that many scripts combine with letters.
PLAIN_NAME = r"[^\W\d][\w.\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff]*"
_INDEX = r"(?:0|-?[1-9][0-9]{0,17})"
_MEMBER = re.compile(rf"(.+)\[{_INDEX}(?:,{_INDEX})*\]")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉.", "0123456789_")


def is_identifier(name: str) -> bool:
    """Whether a match of `PLAIN_NAME` is free of signs such as ² and ½, which Unicode counts as letters."""
    return name.isascii() or name.translate(_SUBSCRIPTS).isidentifier()


def quote(name: str, always: bool = False) -> str:
    """A name as model text spells it: in backticks where it needs them, or ``always``."""
    stem = family_of(name) or name
    if not always and re.fullmatch(PLAIN_NAME, stem) and is_identifier(stem) and stem not in KEYWORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def member_name(family: str, indices: Iterable[int]) -> str:
    """The name of one member of a family, such as ``H[2,1]``."""
    return f"{family}[{','.join(map(str, indices))}]"


def family_of(name: str) -> str | None:
    """``H`` for the member ``H[2,1]``, and None for a name that is no member."""
    member = _MEMBER.fullmatch(name) if name.endswith("]") else None
    return member[1] if member else None


def name_of(key: object) -> str:
    """The name that text, a symbol, a `sympy.Indexed` or a numbered node stands for."""
    name = normalise(str(key) if isinstance(key, str | Integral) else _symbol_name(key))
    if not name or "\n" in name:
        raise ModelError(f"A name must be one line of text or a SymPy symbol, not {key!r}.")
    return name


def names_of(keys: object) -> list[str]:
    """One name or several, as a list of text."""
    return [*map(name_of, keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys])]


def _symbol_name(key: object) -> str:
    import sympy  # The commands on graphs start without it.

    if isinstance(key, sympy.Indexed):
        if not all(index.is_Integer for index in key.indices):
            raise ModelError(f"The indices of {key} must be whole numbers. Write out each member.")
        return member_name(key.base.name, map(int, key.indices))
    return key.name if isinstance(key, sympy.Symbol) else ""
