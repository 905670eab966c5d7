"""Checks of the axioms and theorems of Singal and Michailidis, on one model or on all models of a graph.

`models` builds the most general model on a graph. `report` runs the checks, `axioms` has those of Definition
3, and `judge` hands each equality to the prover that users' own claims go through.
"""
