"""Benchmarks. Each module has ``rows()``, which yields the rows of its table; ``python -m benchmarks`` runs all."""
