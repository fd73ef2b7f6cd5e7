"""LaTeX for what the symbols mean and for the general formulations, and its reading as text."""

import math
import re

from svmqp._display.tables import latex
from svmqp._numerics.types import Real
from svmqp.problems.losses import Loss
from svmqp.problems.problem import Problem

_PARAMETERS = {"C": "C", "nu": r"\nu", "epsilon": r"\varepsilon"}
_AND = r", \quad "
# Applied in this order, these turn the LaTeX that is written here into text.
_AS_TEXT = {
    r"\\(text|mathrm|mathbb)\{([^{}]*)\}": r"\2",
    r"\\t?frac\{([^{}]*)\}\{([^{} ]*[A-Za-z][^{} ]+|[^{}]* [^{}]*)\}": r"\1/(\2)",
    r"\\t?frac\{([^{}]*)\}\{([^{}]*)\}": r"\1/\2",
    r"\\(min|max)_\{([^{}]*)\} \\quad &": r"\1imise over \2 &",
    r"_\{(\w)=1\}\^\{n\}": r"_\1",
    r"\^\\top ?": "'",
    r"\\lVert | \\rVert": "|",
    r"\\le\b": "<=",
    r"\\ge\b": ">=",
    r"\\ne\b": "!=",
    r"\\cdot\b": "*",
    r"\\times\b": "x",
    r"\\otimes\b": "kron",
    r"\\dots\b": "...",
    r"\\varepsilon": "epsilon",
    r"\\(quad|left|right)\b|\\,|\\": "",
    r" +": " ",
}


def aligned(*lines: str) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def as_text(statement: str) -> str:
    """A result of `aligned`, for a terminal."""
    for pattern, replacement in _AS_TEXT.items():
        statement = re.sub(pattern, replacement, statement)
    rows = [line.partition("&") for line in statement.splitlines()[1:-1]]
    width = max((len(label) for label, _, _ in rows), default=0)
    return "\n".join(f"{label:>{width}} {text.strip()}" for label, _, text in rows)


def parameters(problem: Problem) -> dict[str, Real]:
    """C, nu and epsilon, as far as the problem has them. One that is only arrays has none."""
    arguments = problem.arguments() if problem.wording.matrices else {}
    return {name: arguments[name] for name in _PARAMETERS if name in arguments}


def is_weighted(problem: Problem) -> bool:
    return bool((problem.weights != 1).any())


def _where(problem: Problem, lines: list[str]) -> list[str]:
    """Definitions, followed by the kernel's."""
    if not problem.is_linear:
        lines = [*lines, rf"k(x, z) = \phi(x)^\top \phi(z) = {problem.kernel.to_latex()}"]
    return [
        f"& {line}" if at else rf"\text{{where}} \quad & {line}" for at, line in enumerate(lines)
    ]


def two_class_symbols(problem: Problem, lam: float | None = None) -> list[str]:
    """The range of i, C or else λ, and the kernel."""
    values = [r"i = 1, \dots, n", f"n = {problem.n_samples}"]
    if lam is not None:
        values.append(rf"\lambda = \frac{{1}}{{nC}} = {latex(lam)}")
    elif not problem.is_hard_margin:
        values.append(f"C = {latex(problem.exact_C)}")
        if is_weighted(problem):
            values.append(r"C_i = C \cdot \text{weight}_i")
    return [f"& {_AND.join(values)}", *_where(problem, [])]


def _times(factor: float, term: str) -> str:
    simple = {0.0: "0", 1.0: term, -1.0: f"-{term}"}
    return simple.get(factor, rf"{latex(factor)} \, {term}")


def _between(loss: Loss, symbol: str, unit: str = "") -> str:
    """lower·unit ≤ symbol ≤ upper·unit, without its infinite ends."""
    low, high = (_times(end, unit) if unit else latex(end) for end in (loss.lower, loss.upper))
    if loss.upper == math.inf:
        return rf"{symbol} \in \mathbb{{R}}" if loss.lower == -math.inf else rf"{symbol} \ge {low}"
    return rf"{symbol} \le {high}" if loss.lower == -math.inf else rf"{low} \le {symbol} \le {high}"


def _loss(loss: Loss, t: str, *, is_slack: bool = False) -> str:
    """loss(t). The constraints on a one-sided loss's slack take the place of max(0, ·)."""
    if not loss.is_quadratic:
        return rf"\log(1 + \exp({t} - 1))"
    positive = t if is_slack or loss.is_two_sided else rf"\max(0, {t})"
    if loss.is_hinge:
        return _times(loss.upper, positive)
    if not loss.is_smooth:
        return rf"\max({_times(loss.lower, t)}, {_times(loss.upper, t)})"
    if loss.upper == math.inf and loss.lower in (0, -math.inf):
        return _times(1 / (2 * loss.smoothing), f"{positive}^2")
    return rf"\max_{{{_between(loss, 'a')}}} (a {t} - {_times(loss.smoothing / 2, 'a^2')})"


def _general_symbols(problem: Problem, matrix: str, *values: str) -> list[str]:
    """The standard form's arrays, Φ or K as `matrix` defines it, and the parameters."""
    form, wording = problem.form, problem.wording
    if wording.matrices:
        arguments = parameters(problem)
        arrays = (
            [wording.matrices, wording.offset_matrices] if form.n_offsets else [wording.matrices]
        )
        cost = "C" if "C" in arguments else latex(problem.exact_C)
        if is_weighted(problem):
            cost += r" \cdot \text{its row's weight}"
        matrix += rf"{_AND}\text{{each cost }} c = {cost}"
        given = [f"{_PARAMETERS[name]} = {latex(value)}" for name, value in arguments.items()]
    else:
        sizes = {"S": form.S.shape, "B": form.B.shape} if form.n_offsets else {"S": form.S.shape}
        shapes = [rf"{name} \in \mathbb{{R}}^{{{m} \times {k}}}" for name, (m, k) in sizes.items()]
        arrays, given = [_AND.join(shapes)], []
    if form.offset_variance:
        given.append(f"s = {latex(math.sqrt(form.offset_variance))}")
    settings = _AND.join([f"n = {problem.n_samples}", *given, *values])
    return _where(problem, [*arrays, matrix, settings])


def _primal(problem: Problem) -> tuple[str, str, str, str]:
    """The variables, the objective but for the loss, SΦw + Bβ, and the definition of Φ."""
    form = problem.form
    variables, objective = "w", r"\tfrac{1}{2} \lVert w \rVert^2"
    left = r"S (\Phi \otimes I) w" if form.outputs else r"S \Phi w"
    if form.n_offsets:
        variables, left = r"w, \beta", rf"{left} + B \beta"
        is_penalised = form.offset_variance > 0
        objective += (
            r" + \frac{1}{2 s^2} \lVert \beta \rVert^2" if is_penalised else r" + g^\top \beta"
        )
    rows = "x_i" if problem.is_linear else r"\phi(x_i)"
    return variables, objective, left, rf"\Phi \text{{ has the rows }} {rows}"


def general_soft_margin(problem: Problem) -> str:
    form, (variables, objective, left, features) = problem.form, _primal(problem)
    slack, j = ("i", "{ik}") if form.shares_slack else ("j", "j")
    relation = "=" if form.loss.is_two_sided else r"\ge"
    constraints = f"({left})_{j} {relation} r_{j}"
    if form.is_hard_margin:
        constraints += r" \quad \text{wherever } c_j > 0"
    else:
        xi = rf"\xi_{slack}"
        variables += r", \xi"
        objective += rf" + \sum_{slack} c_{slack} \, {_loss(form.loss, xi, is_slack=True)}"
        constraints += rf" - {xi}{_AND}{xi} \ge 0" if form.loss.is_hinge else f" - {xi}"
    return aligned(
        rf"\min_{{{variables}}} \quad & {objective}",
        rf"\text{{subject to}} \quad & {constraints}",
        *_general_symbols(problem, features),
    )


def general_loss_form(problem: Problem, lam: float) -> str:
    form, (variables, objective, left, features) = problem.form, _primal(problem)
    slack, xi = ("i", r"\max_k \xi_{ik}") if form.shares_slack else ("j", r"\xi_j")
    objective += rf" + \sum_{slack} c_{slack} \, {_loss(form.loss, xi)}"
    values = []
    if "C" in parameters(problem):
        objective = rf"\lambda \left({objective}\right)"
        values.append(rf"\lambda = \frac{{1}}{{nC}} = {latex(lam)}")
    return aligned(
        rf"\min_{{{variables}}} \quad & {objective}",
        rf"\text{{with}} \quad & \xi = r - ({left})",
        *_general_symbols(problem, features, *values),
    )


def general_dual(problem: Problem) -> str:
    form, loss = problem.form, problem.form.loss
    K = r"(K \otimes I)" if form.outputs else "K"
    objective = rf"r^\top \alpha - \tfrac{{1}}{{2}} \alpha^\top S {K} S^\top \alpha"
    if form.offset_variance:
        objective += r" - \tfrac{1}{2} s^2 \lVert B^\top \alpha \rVert^2"
    constraints = [r"B^\top \alpha = g"] if form.has_equalities else []
    if form.shares_slack:
        constraints.append(r"\alpha_{ik} \ge 0, \quad \sum_k \alpha_{ik} \le c_i")
    else:
        constraints.append(_between(loss, r"\alpha_j", "c_j"))

    total = r"\sum_j"
    if loss.is_smooth and not form.costs[~form.is_placeholder].all():
        total = r"\sum_{c_j > 0}"
        constraints.append(r"\alpha_j = 0 \text{ wherever } c_j = 0")
    entry = r"x_i^\top x_l" if problem.is_linear else "k(x_i, x_l)"
    definitions = f"K_{{il}} = {entry}"
    if not loss.is_quadratic:
        objective += rf" - {total} (\alpha_j - c_j \, H(\alpha_j / c_j))"
        definitions += rf"{_AND}H(p) = -p \log p - (1 - p) \log(1 - p)"
    elif loss.is_smooth:
        objective += " - " + _times(loss.smoothing / 2, rf"{total} \alpha_j^2 / c_j")
    return aligned(
        rf"\max_{{\alpha}} \quad & {objective}",
        rf"\text{{subject to}} \quad & {_AND.join(constraints)}",
        *_general_symbols(problem, definitions),
    )
