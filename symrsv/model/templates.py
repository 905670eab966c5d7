"""Statements as they are parsed, before their families are written out.

Three kinds of term occur only here. Each is a `Call`, so that whatever walks a term walks these too.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from symrsv.core.terms import Call, Name, Term


class Loop(NamedTuple):
    """``for name in low..high if condition``"""

    name: str
    low: Term
    high: Term
    condition: Term | None
    offset: int


@dataclass(frozen=True, slots=True)
class Member(Call):
    """``K[t - 1]``: ``function`` is the family, and ``args`` are the indices."""

    offset: int


@dataclass(frozen=True, slots=True)
class Reduction(Call):
    """``sum(term for ...)``: ``function`` is the operation that joins them, and ``args`` holds the term."""

    loops: tuple[Loop, ...]


@dataclass(frozen=True, slots=True)
class Entries(Call):
    """``[4, 3, 2]``, whose ``args`` may be lists in turn."""


@dataclass(slots=True)
class Statement:
    """``head = term``, ``head: term -> term``, or a keyword and its terms; and then any loops."""

    kind: Literal["=", ":", "parameter", "assume", "outcome", "function"]
    head: Name | Member | None
    terms: tuple[Term, ...]
    loops: tuple[Loop, ...]
    start: int
    end: int
    is_template: bool
    """Whether it has an index, a list or a loop."""
    counted: frozenset[str]
    """The names, other than its own indices, that its ranges and indices read."""
