"""Users' names and words in LaTeX, written so that they stay text and that pdfLaTeX needs no package."""

import re
import unicodedata
from itertools import groupby

from sympy.printing.latex import greek_letters_set, tex_greek_dictionary

_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
}
# What LaTeX reads by itself: its default fonts have these letters and signs.
_BUILT_IN = "ßæÆœŒøØłŁıȷ¡¿£§¶©®°€¥¢–—‘’“”…†‡•"
# These are only in the T1 fonts, which every LaTeX can switch to.
_IN_T1 = "ðÐþÞđĐŋŊ«»„‚‹›"
_OGONEK = "\u0328"
# Each combining mark's command in text, and in mathematics where it has one.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", None),
    "\u030c": ("v", "check"),
    "\u0323": ("d", None),
    "\u0326": ("textcommabelow", None),
    "\u0327": ("c", None),
    _OGONEK: ("k", None),
    "\u0331": ("b", None),
}
_SIGNS = {"−": "-", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "→": r"\to", "←": r"\gets"}
_SIGNS |= {"↔": r"\leftrightarrow", "±": r"\pm", "×": r"\times", "·": r"\cdot", "÷": r"\div", "∞": r"\infty"}
_SIGNS |= {"⊥": r"\perp", "⫫": r"\perp\!\!\!\perp", "∈": r"\in", "∖": r"\setminus", "′": "{}'", "ℓ": r"\ell"}
_SIGNS |= {"ϕ": r"\phi", "φ": r"\varphi", "ϵ": r"\epsilon", "ε": r"\varepsilon", "ϑ": r"\vartheta"}
_SIGNS |= {"ϖ": r"\varpi", "ϱ": r"\varrho", "ς": r"\varsigma", "µ": r"\mu"}
_SIGNS |= {chr(0x2080 + digit): f"{{}}_{digit}" for digit in range(10)}
_SIGNS |= {sign: f"{{}}^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}

_GREEK = "|".join(sorted({*greek_letters_set, *tex_greek_dictionary} - {"lamda", "Lamda"}))
_SUBSCRIPTED = re.compile(rf"([^\W\d_]|{_GREEK})(?:([0-9]+(?:_[0-9]+)*)|_([A-Za-z0-9]+(?:_[A-Za-z0-9]+)*))?")
_MEMBER = re.compile(r"([A-Za-z]+|[^\W\d_])\[(-?[0-9]+(?:,-?[0-9]+)*)\]")

TEXT_WIDTH = 345
"""Of LaTeX's ``article`` at 10 points, in points."""

# Widths in points in the default fonts at 10 points. A command that is not listed is about a wide letter.
_WIDTHS = dict.fromkeys("+-", 12.3) | dict.fromkeys(
    ["=", "<", ">", r"\approx", r"\le", r"\ge", r"\leq"], 13.4
)
_WIDTHS |= dict.fromkeys([r"\geq", r"\ne", r"\neq", r"\to", r"\times", r"\wedge", r"\vee", "&", r"\int"], 14)
_WIDTHS |= dict.fromkeys("ijlt.,:;'!()[]| ", 3.9) | dict.fromkeys("mwMW%@", 9.5) | {r"\,": 1.7, r"\sum": 15}
_WIDTHS |= dict.fromkeys([r"\log", r"\exp", r"\min", r"\max", r"\sin", r"\cos", r"\tan", r"\tanh"], 21)
_WIDTHS |= dict.fromkeys([r"\left", r"\right", r"\bigl", r"\bigr", r"\frac"], 1.5) | {r"\sqrt": 10}
_WIDTHS |= dict.fromkeys([*"{}^_$", r"\mathit", r"\textit", r"\text", r"\textrm", r"\ensuremath"], 0)
_WIDTHS |= dict.fromkeys([r"\allowbreak", r"\operatorname", r"\limits"], 0)


def width(latex: str, is_math: bool = True) -> float:
    """About how many points wide the LaTeX is set. For a formula it is seldom too few."""
    # Of a foreign word's two spellings, that by numbers is the wider.
    latex = re.sub(r"\\ifnum.*?\\else|\\fi\{\}|\\fontencoding\{T1\}\\selectfont", "", latex)
    tokens = re.findall(r"\\[a-zA-Z]+ ?|\\.|" + (r"\S|(?<=[\w}]) (?=[\w\\])" if is_math else "."), latex)
    return sum(
        _WIDTHS.get(token.rstrip() or " ", 5.4 if re.match("[a-z0-9]", token) else 7.8) for token in tokens
    )


def latex_words(text: str) -> str:
    r"""Text for LaTeX's text mode, with arrows, accents and Greek letters typeset.

    >>> print(latex_words("R&D -> ά"))
    R\&D \ensuremath{\to} \ensuremath{\acute{\alpha}}
    """
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).replace(" -> ", " → ")
    pieces = []
    for script, characters in groupby(text, _foreign_script):
        run = "".join(characters)
        pieces.append(_foreign(run) if script else "".join(_in_text(sign) or "" for sign in run))
    # TeX would join these pairs into one sign.
    return re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>{}", "".join(pieces))


def latex_name(name: str) -> str:
    r"""A name for math mode. SymPy's own rules would read ``local`` as a calligraphic ``lo``.

    >>> print(*map(latex_name, ["beta_x", "K[3]", "age"]))
    \beta_{x} K_{3} \mathit{age}
    """
    if symbol := latex_symbol(name):
        return symbol
    if re.fullmatch(r"\w+", name, re.ASCII):
        return rf"\mathit{{{latex_words(name)}}}"
    return rf"\textit{{{latex_words(name)}}}"


def latex_symbol(name: str) -> str | None:
    """A name that is a letter with a subscript, or a family's member, for math mode; else None."""
    if match := _MEMBER.fullmatch(name):
        stem, subscript = match.groups()
        letter = _letter(stem) or (stem.isascii() and rf"\mathit{{{stem}}}")
    elif match := _SUBSCRIPTED.fullmatch(name):
        letter, subscript = _letter(match[1]), (match[2] or match[3] or "").replace("_", ",")
    else:
        return None
    if not letter:
        return None
    return f"{letter}_{{{subscript}}}" if subscript else letter


def _letter(text: str) -> str | None:
    if re.fullmatch(_GREEK, text):
        return tex_greek_dictionary.get(text, "\\" + text)
    if len(text) > 1:
        return None
    return text if text.isascii() else _in_math(text)


def _in_math(character: str) -> str | None:
    """The command for a sign, or for a Greek letter with any accents."""
    if character in _SIGNS:
        return _SIGNS[character]
    base, *marks = list(unicodedata.normalize("NFD", character))
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(base, ""))
    if not match:
        return None
    name = match[2].lower().replace("lamda", "lambda")
    command = _letter(name.title() if match[1] == "CAPITAL" else name)
    for mark in marks:
        accent = _ACCENTS.get(mark, (None, None))[1]
        command = command and accent and rf"\{accent}{{{command}}}"
    return command


def _in_text(character: str) -> str | None:
    if character.isascii() or character in _BUILT_IN:
        return _ESCAPES.get(character, character)
    if command := _in_math(character):
        return rf"\ensuremath{{{command}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in _IN_T1:
        written = character
    elif base.isascii() and base.isalpha() and _ACCENTS.keys() >= {*marks}:
        written = base
        for mark in marks:
            written = rf"\{_ACCENTS[mark][0]}{{{written}}}"
    else:
        return None
    needs_t1 = character in _IN_T1 or _OGONEK in marks
    return rf"{{\fontencoding{{T1}}\selectfont {written}}}" if needs_t1 else written


def _foreign_script(character: str) -> str | None:
    """The script of a character that plain pdfLaTeX cannot set, such as ``"CYRILLIC"``."""
    return None if _in_text(character) else unicodedata.name(character, "UNNAMED").split()[0]


def _foreign(run: str) -> str:
    """The letters themselves in XeLaTeX, LuaLaTeX, or a document that has loaded them; else their numbers."""
    numbers = r"\allowbreak{}".join(rf"{{[}}U+{ord(character):04X}{{]}}" for character in run)
    if not run.isprintable():
        return numbers
    is_known = rf"\ifdefined\Umathchar 1\fi\ifcsname u8:\detokenize{{{run[0]}}}\endcsname 1\fi"
    # A script's letters come with its font encoding, whereas an undeclared one would stop the run.
    return rf"\ifnum0{is_known}>0 {run}\else {numbers}\fi{{}}"
