"""The two ways to write a formula. A user's name is always written as text, never as code."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

_SMALL_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_LARGE_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {*_SMALL_GREEK.split(), *_LARGE_GREEK.split()}
_ESCAPES = {
    **{char: f"\\{char}" for char in "_%$#&{} "},
    **{char: f"{{{char}}}" for char in "-+=<>:'"},  # Braces keep them from acting as operators.
    **{char: char for char in ",.;()[]/*!?|@"},
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
}


class Notation(NamedTuple):
    """`forms` has a format string for each operation."""

    name: Callable[[str], str]
    words: Callable[[str], str]
    number: Callable[[float], str]
    forms: Mapping[str, str]


def _greek(text: str) -> str | None:
    """The command for a Greek letter, given by its name or as itself."""
    if len(text) == 1 and (name := unicodedata.name(text, "")).startswith("GREEK"):
        text = name.split()[-1].lower().replace("lamda", "lambda")
        text = text.title() if "CAPITAL" in name else text
    text = "lambda" if text in ("lam", "lambd") else text  # Python reserves the whole word.
    return f"\\{text}" if text in _GREEK else None


def _character(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    if letter := _greek(char):
        return f"{{{letter}}}"
    return _ESCAPES.get(char, f"{{[}}U{{+}}{ord(char):04X}{{]}}")


def _latex_words(text: str) -> str:
    return rf"\mathrm{{{''.join(map(_character, text))}}}"


def _latex_word(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z]|[0-9]+", text) else _greek(text) or _latex_words(text)


def _latex_name(name: str) -> str:
    """What follows the first underscore, or a closing number, is a subscript."""
    match = re.fullmatch(r"([^\W\d_]+)(?:_(.+)|([0-9]+))?", name, flags=re.DOTALL)
    if not match:
        return _latex_words(name or "?")
    letter, subscript = _latex_word(match[1]), match[2] or match[3]
    return f"{letter}_{{{_latex_word(subscript)}}}" if subscript else letter


def _text_number(value: float) -> str:
    return f"{value + 0:.10g}"


def _latex_number(value: float) -> str:
    fraction = Fraction(value).limit_denominator(10_000)
    if fraction.numerator / fraction.denominator == value and 10**6 % fraction.denominator:
        return rf"\tfrac{{{fraction.numerator}}}{{{fraction.denominator}}}"
    mantissa, _, exponent = _text_number(value).partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa


_FORMS = {  # in text, and in LaTeX
    "transpose": ("{}'", r"{}^\top"),
    "after a transpose": ("{}{}", "{} {}"),
    "product": ("{} {}", r"{} \, {}"),
    "before a digit": ("{} * {}", r"{} \cdot {}"),
    "entrywise": ("{}*{}", r"{} \circ {}"),
    "quotient": ("{} / {}", r"\frac{{{}}}{{{}}}"),
    "share": ("{0} / {1}", r"\tfrac{{1}}{{{1}}} \, {0}"),
    "power": ("{}^{}", "{}^{{{}}}"),
    "root": ("sqrt({})", r"\sqrt{{{}}}"),
    "ones": ("1", r"\mathbf{{1}}"),
    "repeated": ("{}", r"{} \, \mathbf{{1}}"),
    "sum": ("sum({0})", r"\mathbf{{1}}^\top {1}"),
    "abs": ("abs({})", r"\lvert {} \rvert"),
    "norm": ("|{}|", r"\lVert {} \rVert"),
    "p-norm": ("|{}|_{}", r"\lVert {} \rVert_{{{}}}"),
    "infinity": ("inf", r"\infty"),
    "entries": ("{}[{}]", "{{{}}}_{{{}}}"),
    "function": ("{}({})", "{}({})"),
    "maximum": ("max({})", r"\max({})"),
    "minimum": ("min({})", r"\min({})"),
    "<=": ("{} <= {}", r"{} \le {}"),
    ">=": ("{} >= {}", r"{} \ge {}"),
    "=": ("{} = {}", "{} = {}"),
}
TEXT = Notation(str, str, _text_number, {key: pair[0] for key, pair in _FORMS.items()})
LATEX = Notation(_latex_name, _latex_words, _latex_number, {k: p[1] for k, p in _FORMS.items()})
