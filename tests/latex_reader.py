"""Reads a printed dual back into cvxpy, knowing only LaTeX and the arrays that it is given."""

import re

import cvxpy as cp
import numpy as np

_WORD = r"\\mathrm\{[^{}]*\}|\\[A-Za-z]+|[A-Za-z]|\d+"
_TOKEN = re.compile(
    r"\\mathbf\{1\}|\^\\top|\\(?:[lr]Vert|t?frac|sqrt|max|circ|cdot)(?![a-z])|\d+(?:\.\d+)?"
    rf"|(?:{_WORD})(?:_\{{(?:{_WORD})\}})?|[-+(){{}},^]"
)
_CLOSERS = {"+", "-", ")", "}", ",", r"\rVert", r"\circ", None}
ONES = object()


class _Reader:
    def __init__(self, text, symbols):
        text = text.replace(r"\,", " ")
        assert not _TOKEN.sub("", text).strip(), text
        self.tokens, self.symbols = [*_TOKEN.findall(text), None], symbols

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def until(self, closer):
        value = self.sum()
        assert self.tokens.pop(0) == closer
        return value

    def braced(self):
        assert self.take("{")
        return self.until("}")

    def sum(self):
        total = -self.entrywise() if self.take("-") else self.entrywise()
        while sign := self.take("+", "-"):
            total = total + self.entrywise() if sign == "+" else total - self.entrywise()
        return total

    def entrywise(self):
        value = self.product()
        return cp.multiply(value, self.entrywise()) if self.take(r"\circ") else value

    def product(self):
        factors = []
        while self.tokens[0] not in _CLOSERS:
            self.take(r"\cdot")
            value = self.atom()
            if self.take("^"):
                value = _squared(value, self.braced())
            factors.append((value, bool(self.take(r"^\top"))))
        value = factors.pop()[0]
        value = cp.Constant(1) if value is ONES else value
        while factors:
            left, is_transposed = factors.pop()
            if left is ONES:
                value = cp.sum(value)
            elif left.ndim == 2 and not is_transposed and factors and factors[-1][1]:  # u'Ku
                assert str(factors.pop()[0]) == str(value)
                value = cp.quad_form(value, cp.psd_wrap(left))
            elif is_transposed or left.ndim == 2:
                value = (left.T if is_transposed else left) @ value
            else:
                value = cp.multiply(left, value)
        return value

    def atom(self):
        match token := self.tokens.pop(0):
            case r"\mathbf{1}":
                return ONES
            case "(":
                return self.until(")")
            case r"\lVert":
                return cp.norm(self.until(r"\rVert"))
            case r"\tfrac" | r"\frac":
                return self.braced() / self.braced()
            case r"\max":
                assert self.take("(")
                return cp.maximum(self.until(","), self.until(")"))
            case r"\sqrt":  # only ever of u'Ku
                u, K = self.braced().args
                values, vectors = np.linalg.eigh(K.value)
                return cp.norm((vectors * np.sqrt(values.clip(0))).T @ u)
        return cp.Constant(float(token)) if token[0].isdigit() else self.symbols[token]


def _squared(value, exponent):
    assert exponent.value == 2
    return cp.sum_squares(value.args[0]) if isinstance(value, cp.Pnorm) else cp.square(value)


def read_dual(latex, **arrays):
    """The sizes of the multipliers and the values of the numbers are read from the legend."""
    symbols = {name: cp.Constant(array) for name, array in arrays.items()}
    lines = [re.sub(r" \\\\(\[.*\])?$", "", line).split(" & ") for line in latex.splitlines()[1:-1]]
    for _, formula in lines:
        if found := re.match(r"(\S+) \\in \\mathbb\{R\}\^\{(\d+)\} \\text\{: a mult", formula):
            symbols[found[1]] = cp.Variable(int(found[2]) if found[2] != "1" else ())
        elif found := re.fullmatch(r"(\S+) = ([\d.]+)", formula):
            symbols[found[1]] = cp.Constant(float(found[2]))
    (start,) = (at for at, (heading, _) in enumerate(lines) if heading.startswith(r"\max_"))
    constraints = []
    for heading, formula in lines[start + 1 :]:
        if "which gives" in heading or "where" in heading:
            break
        left, sign, right = re.split(r" (=|\\le|\\ge) ", formula)
        left, right = (_Reader(side, symbols).until(None) for side in (left, right))
        constraints.append({"=": left == right, r"\le": left <= right, r"\ge": left >= right}[sign])
    return cp.Problem(cp.Maximize(_Reader(lines[start][1], symbols).until(None)), constraints)
