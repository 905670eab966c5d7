"""Exact real numbers in a form that is quick to add, multiply and compare, and their way to SymPy."""
