"""What is built on flows: rival effects, mediation, proofs and the teaching tables."""
