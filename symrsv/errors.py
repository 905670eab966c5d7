"""The exceptions that symrsv raises. Each message says what to change."""


class Error(Exception):
    """The base of every error that symrsv raises."""


class ModelError(Error):
    """Bad model text, a cycle, or a name or value that does not fit the model.

    ``file``, ``line`` and ``column`` (both counted from 1) are set where the fault has a place.
    """

    def __init__(
        self, message: str, file: str | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.column = file, line, column


class InvalidGraph(Error):
    """A graph, a graph file or a query on a graph that is malformed or ambiguous."""


class NotApplicable(Error):
    """A method or a notion that does not fit this model. ``cause`` is the message without its ``advice``."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".rstrip())
        self.cause = cause


class NoClosedForm(Error):
    """An expectation over the noise that the exact rules cannot take."""


class TooLarge(Error):
    """Work past the budget, or input past a stated limit."""


class UndefinedValue(Error):
    """A world in which an equation is not a finite real number, or a conditional on an impossible event."""


class NotIdentifiable(Error):
    """A quantity that the graph and the observed distribution do not determine."""
