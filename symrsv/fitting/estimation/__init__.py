"""Estimating one regression, or many reweighted copies of it at once."""
