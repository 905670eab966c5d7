"""Noise as symbols, and the rules that average it out."""
