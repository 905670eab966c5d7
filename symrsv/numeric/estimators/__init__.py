"""The estimators of a flow. Each gives independent samples of the edges, without bias."""
