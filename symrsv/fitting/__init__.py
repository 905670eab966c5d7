"""From a table of data to fitted equations, and to the errors of their flows."""
