"""Mean flows as floats, for many sets of parameter values at once, by sums and quadrature.

Intervals need one flow again and again, at slightly different coefficients, each time averaged over the rows
of a table. So every value here is an array over (worlds, parameter sets, rows). Take

    M1 = a1*X + Normal(0, s1);  M2 = a2*X + Normal(0, s2);  Y = Bernoulli(sigmoid(c*X + b1*M1 + b2*M2))

1. A draw in which the outcome is linear becomes its mean (`linearity`). Here Y becomes the sigmoid.
2. The other noise, and a switch for each edge, stay variables of a polynomial for as long as they can
   (`polynomials`). A polynomial's mean needs only moments, and its terms give the edges' values.
3. A function of a sum of normals is a function of one normal, so the sigmoid takes a quadrature in one
   dimension, however many mediators feed it (`program`).
4. Whatever else enters a function is listed: a switch by worlds (`designs`), a count by its masses, and
   other noise by quadrature points (`laws`). Here those are the three edges out of X, so 8 worlds.
5. The rules are refined until two agree. Where the lists would be too long, they are sampled, and the
   result says so and carries its error (`means`).
"""

from symrsv.numeric.quadrature.batch import Batch, Sample
from symrsv.numeric.quadrature.laws import Choice, Law, Observed, Ordinal
from symrsv.numeric.quadrature.means import Means

__all__ = ["Batch", "Choice", "Law", "Means", "Observed", "Ordinal", "Sample"]
