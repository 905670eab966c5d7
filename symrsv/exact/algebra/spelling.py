"""How the user wrote sums, which the algebra forgets: it keeps 1/(1 - c) and -1/(c - 1) in one form."""

from collections import Counter
from collections.abc import Iterable

from symrsv.exact.algebra.factoring import primitive
from symrsv.exact.algebra.polynomial import Monomial, Poly, Scalar, terms_of


class Spelling:
    """``brackets`` are sums that were multiplied, divided by or raised to a power, and ``arguments`` are
    values that a function or a comparison was given."""

    def __init__(self, brackets: Iterable[Poly] = (), arguments: Iterable[Poly] = ()) -> None:
        self.brackets = {primitive(value)[1]: value for value in reversed([*brackets])}
        self.written = {primitive(value)[1]: value for value in reversed([*arguments])} | self.brackets
        self.votes: Counter[Monomial] = Counter()
        for value in self.written.values():
            self.votes.update(
                {monomial: 1 if c > 0 else -1 for monomial, c in value.terms.items() if monomial}
            )

    def as_written(self, value: Scalar) -> Poly | None:
        """The multiple of the value that the user wrote, if any."""
        return self.written.get(primitive(value)[1])

    def lean(self, value: Scalar) -> int:
        """Positive if the value's terms mostly have the signs that the user gave them, and else negative."""
        votes = [(self.votes[monomial], c) for monomial, c in terms_of(value).items()]
        return sum(1 if (vote > 0) == (c > 0) else -1 for vote, c in votes if vote)
