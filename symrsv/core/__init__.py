"""What every part shares: the budget, terms, and the definitions of functions and distributions."""
