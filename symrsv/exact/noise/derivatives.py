"""The derivative of a mean in a parameter.

That is the mean of the integrand's derivative, plus a term for each jump that moves with the parameter. In
``Integral(f(z)*[z > a]*phi(z))`` the integrand's derivative in a is 0, and the jump gives -f(a)·phi(a).
"""

import sympy
from sympy import Expr

from symrsv.core.functions import of_class
from symrsv.exact.noise.symbols import DrawQuantile, Mean, Variable, mean_over


def derivative(mean: Mean, symbol: sympy.Symbol) -> Expr | None:
    """None where a jump moves in a way that cannot be solved for, so that SymPy leaves it as it is."""
    body, variables = mean.flattened()
    if any(variable.low.has(symbol) or variable.high.has(symbol) for variable in variables):
        return None
    continuous = [variable for variable in variables if not variable.is_discrete]
    symbols = [variable.symbol for variable in continuous]
    body = body.replace(sympy.sign, lambda x: sympy.Piecewise((1, x > 0), (-1, x < 0), (0, True)))
    body = body.replace(
        lambda part: isinstance(part, sympy.Heaviside), lambda step: step.rewrite(sympy.Piecewise)
    )
    if any(_may_jump(call) for call in body.atoms(sympy.Function) if call.has(symbol) and call.has(*symbols)):
        return None
    jumps: dict[tuple[Variable, Expr], dict[sympy.Rel, Expr]] = {}
    for test in sorted(body.atoms(sympy.Gt, sympy.Ge, sympy.Lt, sympy.Le), key=sympy.default_sort_key):
        gap = test.gts - test.lts
        if gap.has(symbol) and gap.has(*symbols):
            slopes = ((variable, _real_derivative(gap, variable.symbol)) for variable in continuous[::-1])
            linear = [(v, slope) for v, slope in slopes if slope != 0 and not slope.has(v.symbol)]
            if not linear or gap.has(sympy.Piecewise):
                return None
            variable, slope = min(linear, key=lambda item: len(item[1].free_symbols))
            root = sympy.expand(-gap.xreplace({variable.symbol: sympy.S.Zero}) / slope)
            jumps.setdefault((variable, root), {})[test] = slope
    terms = [_moving_jump(body, variables, *place, tests, symbol) for place, tests in jumps.items()]
    inside = _real_derivative(body, symbol).replace(_is_flat_derivative, lambda _: sympy.S.Zero)
    result = sympy.Add(mean_over(inside, variables), *terms)
    return None if result.has(sympy.nan, sympy.zoo) else result


def _may_jump(call: sympy.Function) -> bool:
    function = of_class(call.func)
    return isinstance(call, DrawQuantile) or (function is not None and function.shape == "jump")


def _is_flat_derivative(part: sympy.Basic) -> bool:
    """Whether it is the derivative of a staircase, which is 0 between its steps."""
    inner = part.expr if isinstance(part, sympy.Subs) else part
    return isinstance(inner, sympy.Derivative) and isinstance(inner.expr, sympy.floor | sympy.ceiling)


def _real_derivative(expr: Expr, symbol: sympy.Symbol) -> Expr:
    """SymPy takes a plain symbol for a complex number, which matters under `Abs`."""
    return expr.replace(sympy.Abs, _Magnitude).diff(symbol).replace(_Magnitude, sympy.Abs)


class _Magnitude(sympy.Function):
    """The absolute value of a real number."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return sympy.sign(self.args[0])


def _moving_jump(
    body: Expr,
    variables: list[Variable],
    at: Variable,
    root: Expr,
    slopes: dict[sympy.Rel, Expr],
    symbol: sympy.Symbol,
) -> Expr:
    """The term for the comparisons that change where one variable passes ``root``."""
    outside, body = body.as_independent(at.symbol, as_Add=False)
    below, above = (
        body.xreplace({test: side * slope > 0 for test, slope in slopes.items()}) for side in (-1, 1)
    )
    term = (below - above).xreplace({at.symbol: root}) * root.diff(symbol)
    inside = [root > at.low] * at.low.is_finite + [root < at.high] * at.high.is_finite
    term = sympy.Piecewise((term, sympy.And(*inside)), (0, True))
    return mean_over(outside * term, [variable for variable in variables if variable is not at])
