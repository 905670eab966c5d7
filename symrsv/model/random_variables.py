"""Variables of ``sympy.stats``, each of which is one draw wherever it stands.

In a model, every place that holds a draw is independent of the others. So a variable that stands in several
places becomes a node of its own, with the variable's name.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import sympy

from symrsv.core.terms import BRANCHING, Apply, Call, Name, Term, fold, names, walk, with_args


@dataclass(frozen=True, slots=True)
class RandomVariable(Call):
    """``function`` is its name, and ``args`` holds the term that draws it."""

    symbol: sympy.Expr


def with_one_draw_each(equations: Mapping[str, Term]) -> dict[str, Term]:
    """The equations without any `RandomVariable`."""
    uses: Counter[sympy.Expr] = Counter()
    for part in (part for term in equations.values() for part in walk(term)):
        if isinstance(part, RandomVariable):
            uses[part.symbol] += 1
        elif isinstance(part, Apply) and part.op == "if":
            # Exclusive branches share their draws, but two variables are independent.
            in_branches = [inner for branch in part.args[1:] for inner in walk(branch)]
            uses.update(inner.symbol for inner in in_branches if isinstance(inner, RandomVariable))
    # In {M: Normal("M", 0, 1)}, the variable is the node.
    own = {node: term for node, term in equations.items() if isinstance(term, RandomVariable)}
    own = {node: term for node, term in own.items() if term.function == node}
    node_of = {term.symbol: node for node, term in own.items()}
    taken = {*equations, *(name for term in equations.values() for name in names(term))}
    added: dict[str, Term] = {}

    def placed(part: Term, args: list[Term]) -> Term:
        if not isinstance(part, RandomVariable):
            return with_args(part, args) if isinstance(part, BRANCHING) else part
        if part.symbol not in node_of:
            if uses[part.symbol] == 1:
                return args[0]
            name = part.function
            while name in taken:
                name += "'"
            taken.add(name)
            node_of[part.symbol], added[name] = name, args[0]
        return Name(node_of[part.symbol])

    written = {
        node: fold(own[node].args[0] if node in own else term, placed) for node, term in equations.items()
    }
    return added | written
