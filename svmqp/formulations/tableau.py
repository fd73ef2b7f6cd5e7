"""A matrix in named blocks with vectors beside it, as text or LaTeX, and abbreviated if large."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from svmqp._display.tables import latex
from svmqp.formulations.denominators import MOST_STEPS

DIGITS = 4
_MOST_IN_FULL = 12  # rows or columns
_MOST_BLOCKS = 8
_ROUNDINGS = 100  # More than any entry has had, apart from those that `denominators` counts.
_IN_MATH_MODE = {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"\sim "}

# A number, or None for those that are left out.
Entry = Fraction | float | None


class Place(NamedTuple):
    """A row or column that is shown. With no position, it stands for those that are left out."""

    block: str
    position: int | None = None
    label: str = ""


def shown_places(blocks: Mapping[str, slice], length: int, unnamed: str) -> list[Place]:
    spans = {name: range(length)[span] for name, span in blocks.items()}
    if sum(map(len, spans.values())) != length:
        spans = {unnamed: range(length)}
    places: list[Place] = []
    for at, (name, span) in enumerate(spans.items()):
        if length > _MOST_IN_FULL and _MOST_BLOCKS - 1 <= at < len(spans) - 1:
            if at == _MOST_BLOCKS - 1:
                places.append(Place(name))
            continue
        is_short = length <= _MOST_IN_FULL or len(span) <= 4
        for index in range(len(span)) if is_short else (0, 1, None, len(span) - 1):
            if index is None:
                places.append(Place(name))
            else:
                places.append(Place(name, span[index], f"{name}[{index}]" if span[1:] else name))
    return places


def true_value(value: float, denominator: int) -> Fraction | float:
    """The multiple of 1/denominator that a float stands for, if that is certain."""
    if not 0 < denominator <= MOST_STEPS or not abs(value) * denominator * _ROUNDINGS <= MOST_STEPS:
        return value
    nearest = Fraction(round(value * denominator), denominator)
    # This fails for an entry that the user has changed since.
    is_near = math.isclose(value, nearest, rel_tol=1e-12, abs_tol=1e-11)
    return nearest if is_near else value


def _text(entry: Entry) -> str:
    if entry is None:
        return "..."
    if isinstance(entry, Fraction):
        return str(entry)
    text = f"{entry + 0:.{DIGITS}g}"
    # A rounded number must not pass for a whole one.
    is_rounded_to_whole = text.lstrip("-").isdigit() and float(text) != entry
    return f"{entry:#.{DIGITS}g}" if is_rounded_to_whole else text


def _latex(entry: Entry) -> str:
    if isinstance(entry, Fraction) and entry.denominator > 1:
        return f"-{latex(-entry)}" if entry < 0 else latex(entry)
    text = _text(entry).replace("...", r"\cdots").replace("inf", r"\infty")
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)


def _latex_label(label: str) -> str:
    """A user's text. Special characters go in math mode, where LaTeX and MathJax agree on them."""

    def escaped(part: str) -> str:
        if part in _IN_MATH_MODE:
            return _IN_MATH_MODE[part]
        if part in "#$%&_{}":
            return "\\" + part
        return part if part in "<>|" else rf"\text{{{part}}}"

    parts = re.findall(r"[#$%&_{}\\^~<>|]|[^#$%&_{}\\^~<>|]+", " ".join(label.split()))
    return "{" + "".join(map(escaped, parts)) + "}"


class Tableau(NamedTuple):
    """`entries` has a list for each row, with an entry for each column."""

    name: str
    rows: list[Place]
    columns: list[Place]
    entries: list[list[Entry]]

    def _starts(self, places: list[Place]) -> list[bool]:
        """Whether each row or column starts a block."""
        return [True, *(a.block != b.block for a, b in pairwise(places))][: len(places)]

    def to_text(self) -> str:
        grid = [[self.name, *(place.label or "..." for place in self.columns)]]
        for place, entries in zip(self.rows, self.entries, strict=True):
            grid.append([place.label or "...", *map(_text, entries)])
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        gaps = [" | " if starts else "  " for starts in self._starts(self.columns)]
        lines = []
        for (label, *cells), starts in zip(grid, [False, *self._starts(self.rows)], strict=True):
            parts = zip(gaps, cells, widths[1:], strict=True)
            line = label.ljust(widths[0]) + "".join(gap + cell.rjust(w) for gap, cell, w in parts)
            if starts:
                lines.append("-" * len(line))
            lines.append(line)
        return "\n".join(lines)

    def to_latex(self) -> str:
        def label(place: Place, dots: str) -> str:
            return _latex_label(place.label) if place.label else dots

        rules = "".join("|r" if starts else "r" for starts in self._starts(self.columns))
        lines = [" & ".join([self.name, *(label(place, r"\cdots") for place in self.columns)])]
        for place, entries, starts in zip(
            self.rows, self.entries, self._starts(self.rows), strict=True
        ):
            cells = [_latex(entry) if place.label else r"\vdots" for entry in entries]
            line = " & ".join([label(place, r"\vdots"), *cells])
            lines.append(rf"\hline {line}" if starts else line)
        return f"\\begin{{array}}{{l{rules}}}\n" + " \\\\[3pt]\n".join(lines) + "\n\\end{array}"
