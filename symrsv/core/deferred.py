"""Exact values that are written as SymPy only when someone asks for the formula.

Building a SymPy expression often takes far longer than finding the value did, and a table that shows only
its decimal has no need of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any, Generic, TypeVar

import sympy
from flint import arb

Key = TypeVar("Key", bound=Hashable)
Plain = TypeVar("Plain")
Class = TypeVar("Class", bound=type)


class Deferred(ABC):
    """An exact value. All that it tells of itself, but for `expression`, comes without writing it."""

    @abstractmethod
    def expression(self) -> sympy.Expr:
        """The value in SymPy. It raises `TooLarge` if that is past the limits."""

    @abstractmethod
    def enclosure(self, bits: int = 60) -> arb | None:
        """A ball around the value, with about ``bits`` certain bits; None if it is not a number."""

    @property
    @abstractmethod
    def parameters(self) -> frozenset[sympy.Symbol]:
        """The parameters that it holds."""

    @property
    @abstractmethod
    def size(self) -> int:
        """About how many symbols its formula has."""

    @property
    @abstractmethod
    def is_long(self) -> bool:
        """Whether the formula is too long for a table to be worth writing it."""


def written(value: Plain | Deferred) -> Plain | sympy.Expr:
    """The value as users get it."""
    return value.expression() if isinstance(value, Deferred) else value


class WrittenOnDemand(dict[Key, Any], Generic[Key]):
    """A dict that holds `Deferred` values, and hands each out as a SymPy expression."""

    def unwritten(self) -> dict[Key, Any]:
        return dict(super().items())

    def __getitem__(self, key: Key) -> Any:
        return written(super().__getitem__(key))

    def __iter__(self) -> Iterator[Key]:
        # With this overridden, `dict(self)`, `copy`, `|` and `**` go through `__getitem__`.
        return super().__iter__()

    def get(self, key: Key, default: Any = None) -> Any:
        return written(super().get(key, default))

    def pop(self, key: Key, *default: Any) -> Any:
        return written(super().pop(key, *default))

    def popitem(self) -> tuple[Key, Any]:
        key, value = super().popitem()
        return key, written(value)

    def setdefault(self, key: Key, default: Any = None) -> Any:
        return written(super().setdefault(key, default))

    def values(self) -> ValuesView[Any]:  # type: ignore[override]
        return _Values(self)

    def items(self) -> ItemsView[Key, Any]:  # type: ignore[override]
        return _Items(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and self.keys() == other.keys() and dict(self) == dict(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), vars(self), None, iter(self.unwritten().items())


class _Values(ValuesView[Any]):
    _mapping: dict[Any, Any]

    def __reversed__(self) -> Iterator[Any]:
        return map(self._mapping.__getitem__, reversed(self._mapping))

    def __repr__(self) -> str:
        return repr(dict(self._mapping).values())


class _Items(ItemsView[Any, Any]):
    _mapping: dict[Any, Any]

    def __reversed__(self) -> Iterator[tuple[Any, Any]]:
        return ((key, self._mapping[key]) for key in reversed(self._mapping))

    def __repr__(self) -> str:
        return repr(dict(self._mapping).items())


def on_demand(values: dict[Key, Any]) -> dict[Key, Any]:
    """A dict that never hands out a `Deferred`."""
    if isinstance(values, WrittenOnDemand) or not any(isinstance(v, Deferred) for v in values.values()):
        return values
    return WrittenOnDemand(values)


def unwritten(values: dict[Key, Any]) -> dict[Key, Any]:
    """The values as they are held."""
    return values.unwritten() if isinstance(values, WrittenOnDemand) else values


def written_when_read(*names: str) -> Callable[[Class], Class]:
    """Decorate a dataclass so that these fields may hold a `Deferred`, and read as its SymPy expression."""

    def accessor(name: str) -> property:
        return property(
            lambda self: written(vars(self)[name]), lambda self, value: vars(self).update({name: value})
        )

    def decorate(cls: Class) -> Class:
        for name in names:
            setattr(cls, name, accessor(name))
        return cls

    return decorate
