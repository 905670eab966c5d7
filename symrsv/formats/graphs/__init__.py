"""Readers of other tools' graphs, one module a format."""
