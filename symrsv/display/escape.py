"""Users' text as it must be written so that it stays text."""

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
    }
)


def latex_text(text: str) -> str:
    """``text`` for LaTeX's text mode."""
    return text.translate(_LATEX)


def csv_text(text: str) -> str:
    """``text`` for a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text
