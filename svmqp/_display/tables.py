"""Results rendered as text, HTML, LaTeX or plain JSON data."""

import dataclasses
import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np

_LONGEST_FRACTION_BITS = 100
_TEXT_WIDTH = 100


def number(value: Any, digits: int = 9) -> str:
    """A number for people to read. A long fraction is shortened to a decimal."""
    if value is None:
        return "-"
    if isinstance(value, Fraction):
        if value.numerator.bit_length() + value.denominator.bit_length() <= _LONGEST_FRACTION_BITS:
            return str(value)
        context = Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN)
        return f"~{context.divide(Decimal(value.numerator), Decimal(value.denominator)):g}"
    return f"{value + 0:.{digits}g}"


def at_least(value: Any, digits: int = 9) -> str:
    """A lower bound for people to read, rounded down so that it stays one."""
    return _directed(value, digits, ROUND_FLOOR)


def at_most(value: Any, digits: int = 9) -> str:
    """An upper bound, rounded up."""
    return _directed(value, digits, ROUND_CEILING)


def _directed(value: Any, digits: int, rounding: str) -> str:
    if not isinstance(value, Fraction):
        rounded = Context(prec=digits, rounding=rounding).create_decimal(float(value))
        return number(float(rounded), digits)
    if not (text := number(value)).startswith("~"):
        return text
    context = Context(prec=digits, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)
    return f"~{context.divide(Decimal(value.numerator), Decimal(value.denominator)):g}"


def numbers(values: Any, digits: int = 6, most: int = 8) -> str:
    """The first few entries of a vector."""
    if np.ndim(values) > 1:
        return f"{' x '.join(map(str, np.shape(values)))}, starting {numbers(values[0], digits, 4)}"
    shown = [number(value, digits) for value in values[:most]]
    if len(values) > most:
        shown.append(f"... {len(values) - most} more")
    return f"({', '.join(shown)})"


def latex(value: Any) -> str:
    """A parameter as LaTeX."""
    if isinstance(value, Fraction) and "/" in (text := number(value)):
        return r"\tfrac{{{}}}{{{}}}".format(*text.split("/"))
    mantissa, _, exponent = f"{float(value):.6g}".partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa


def plain(value: Any) -> Any:
    """Strict JSON data: infinities and NaN become None, and fractions become "p/q" in full."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Fraction):
        # Through Decimal, because str() refuses an integer of over 4,300 digits.
        top, bottom = Decimal(value.numerator), Decimal(value.denominator)
        return f"{top}" if bottom == 1 else f"{top}/{bottom}"
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: plain(getattr(value, name)) for name in shown}
    return value if value is None or isinstance(value, int | str) else str(value)


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows of text, under optional headings."""

    rows: Sequence[Sequence[str]]
    headings: Sequence[str] = ()

    def render(self, style: str) -> str:
        """The table in one of `tabulate`'s styles. The "html" style escapes every cell."""
        from tabulate import tabulate

        return str(tabulate(self.rows, self.headings, tablefmt=style, disable_numparse=True))


class Printable:
    """A result made of paragraphs and tables, which shows itself in a terminal and in Jupyter."""

    def sections(self) -> Sequence[str | Table]:
        """The paragraphs and tables, in the order shown.

        :meta private:
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(part, _TEXT_WIDTH, break_on_hyphens=False)
            if isinstance(part, str)
            else part.render("simple" if part.headings else "plain")
            for part in self.sections()
        )

    def _repr_html_(self) -> str:
        body = "\n".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part.render("html")
            for part in self.sections()
        )
        # The classes keep MathJax from typesetting a label that holds dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'
