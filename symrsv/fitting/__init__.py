"""From a table of data to fitted equations, and to the errors of their flows.

`fit` reads a `specification`, estimates each regression (`estimation`), writes its equation (`equations`),
and keeps them with their `rows` in a `record`. A `study` binds one call to that record, so that `delta` and
`bootstrap` can evaluate it at other coefficients. `change` does all this for two tables at once.
"""
