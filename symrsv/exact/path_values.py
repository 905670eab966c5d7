"""The value of each path from a source to the outcome, as a dict that shows itself as a table."""

from symrsv.core.deferred import Deferred, WrittenOnDemand
from symrsv.core.table import Table, Tabular


class PathValues(Tabular, WrittenOnDemand[tuple[str, ...]]):
    """A dict from each path, as a tuple of names, to its value, which also gives tables.

    For a model in decimals it prints as a table of decimals, and otherwise as a dict.

    Examples
    --------
    >>> values = sr.path_values(sr.Model("X: 0 -> 1; M = 0.5*X; Y = X + 3*M"))
    >>> values["X", "M", "Y"]
    3/2
    >>> values
    path         value
    X -> M -> Y    1.5
    X -> Y         1
    """

    heading, joiner = "path", " -> "
    decimals = False
    """Whether fractions are shown as decimals."""

    def table(self) -> Table:
        rows = [(self.joiner.join(path), value) for path, value in self.unwritten().items()]
        return Table((self.heading, "value"), rows, decimals=self.decimals)

    def __str__(self) -> str:
        values = self.unwritten().values()
        # A dict would write out every formula in full.
        is_long = any(isinstance(value, Deferred) and value.is_long for value in values)
        return self.table().text() if self.decimals or is_long else WrittenOnDemand.__repr__(self)
