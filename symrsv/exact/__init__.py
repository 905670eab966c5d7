"""Exact values: the algebra, expectations over noise, one module a method, and the planner."""
