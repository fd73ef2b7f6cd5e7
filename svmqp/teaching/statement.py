"""A small problem's data and task, as the start of a handout."""

from collections.abc import Iterable
from typing import Any

from svmqp.kernels.functions import Polynomial
from svmqp.problems.classification import Classification
from svmqp.teaching.handout import Block, Columns, Equations, Label, Paragraph, fraction, vector


def cells(values: Iterable[Any]) -> list[str]:
    return [f"${fraction(value)}$" for value in values]


def cost_symbol(problem: Classification) -> str:
    return "C" if (problem.weights == 1).all() else "C_i"


def point_symbol(problem: Classification, index: object = "i") -> str:
    return f"x_{{{index}}}" if problem.is_linear else rf"\phi(x_{{{index}}})"


def _table(problem: Classification) -> Columns:
    y, costs, _ = problem.terms(exact=True)
    columns: dict[str, Any] = {"$i$": cells(range(problem.n_samples))}
    if not problem.points.is_stored:
        columns["$x_i$"] = [f"${vector(point)}$" for point in problem.data.exact()]
    columns["$y_i$"] = [f"${sign:+}$" for sign in y]
    if cost_symbol(problem) != "C" and not problem.is_hard_margin:
        columns["$C_i$"] = cells(costs)
    return Columns(columns)


def _conventions(problem: Classification) -> Paragraph:
    parts: list[str | Label] = ["Rows count from 0."]
    negative, positive = problem.classes.tolist()
    if (negative, positive) != (-1, 1):
        parts += [" The class ", Label(positive), " is $+1$, and ", Label(negative), " is $-1$."]
    if isinstance(kernel := problem.points.working_kernel, Polynomial):
        scale = "" if kernel.gamma == 1 else fraction(kernel.gamma) + r"\,"
        shift = f" + {fraction(kernel.coef0)}" if kernel.coef0 else ""
        formula = rf"({scale}x^\top z{shift})^{{{kernel.degree}}}"
        parts.append(rf" The kernel is $k(x, z) = \phi(x)^\top \phi(z) = {formula}$.")
    elif problem.points.is_stored:
        parts.append(r" The kernel $k(x, z) = \phi(x)^\top \phi(z)$ is given by its values.")
    return Paragraph(*parts)


def _primal(problem: Classification) -> Equations:
    objective = r"\tfrac{1}{2} \lVert w \rVert^2"
    constraint = rf"m_i = y_i (w^\top {point_symbol(problem)} + b) \ge 1"
    if not problem.is_hard_margin:
        if cost_symbol(problem) == "C":
            objective += rf" + C \sum_i \xi_i, \qquad C = {fraction(problem.exact_C)}"
        else:
            objective += r" + \sum_i C_i \xi_i"
        constraint += r" - \xi_i, \quad \xi_i \ge 0"
    return Equations(
        rf"\text{{minimise}} \quad & {objective}", rf"\text{{subject to}} \quad & {constraint}"
    )


def statement(problem: Classification) -> list[Block]:
    return [_conventions(problem), _table(problem), _primal(problem)]
