"""Benchmarks. Each module's ``rows()`` yields its table, and ``python -m benchmarks`` runs them all."""
