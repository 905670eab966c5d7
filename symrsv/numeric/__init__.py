"""Flows in floating point.

`compiler` turns equations into NumPy, and `worlds` evaluates y(E) with them under noise from `sources`.
`estimators` sample the edges, `planning` chooses among them, and `sampling` runs them until the errors are
small enough. `evidence` draws one individual's noise. `interpolation` and `quadrature` use the same evaluator
without sampling.
"""
