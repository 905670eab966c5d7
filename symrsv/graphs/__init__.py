"""Causal graphs of each kind, their equivalence classes, separation and adjustment."""
