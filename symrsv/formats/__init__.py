"""Readers of other tools' models and graphs, one module a format."""
