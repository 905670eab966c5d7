"""Readers of other tools' models, one module a format."""
