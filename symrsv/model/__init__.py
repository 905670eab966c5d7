"""From text or SymPy objects to a model, and from a model with a change to a problem."""
