"""The noise of one individual, given the values that were observed."""
