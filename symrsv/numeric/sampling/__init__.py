"""The run loop, and what makes its standard errors cover."""
