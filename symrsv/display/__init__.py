"""Tables, LaTeX, HTML and pictures."""
