"""Standard errors of a flow from those of its fitted parameters."""

from symrsv.fitting.delta.method import delta_method

__all__ = ["delta_method"]
