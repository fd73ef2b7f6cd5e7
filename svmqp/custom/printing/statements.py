"""A whole model in LaTeX, and the definitions of its symbols."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmqp.custom.compiled import CompiledModel
from svmqp.custom.expressions import LinearMap
from svmqp.custom.features import KernelFeatures
from svmqp.custom.printing.labels import labelled
from svmqp.custom.printing.notation import LATEX
from svmqp.custom.printing.printer import Printer
from svmqp.custom.products import FeatureMatrix
from svmqp.errors import InputError
from svmqp.problems.problem import Problem


class Line(NamedTuple):
    heading: str
    formula: str


class Definition(NamedTuple):
    """What a symbol is: in words for a table, and as a formula."""

    symbol: str
    text: str
    latex: str


def headed(words: str, formulas: Sequence[str]) -> list[Line]:
    return [Line("" if at else rf"\text{{{words}}}", one) for at, one in enumerate(formulas)]


def aligned(parts: Sequence[Sequence[Line]]) -> str:
    """With a little space between the parts."""
    blocks = (
        " \\\\\n".join(rf"{heading} \quad & {formula}".lstrip() for heading, formula in part)
        for part in parts
        if part
    )
    return "\\begin{aligned}\n" + " \\\\[1.5ex]\n".join(blocks) + "\n\\end{aligned}"


def statement(
    printer: Printer, sense: int, objective: Any, constraints: Mapping[str, Any]
) -> list[Line]:
    trees = [objective, *constraints.values()]
    variables = {one.id: one for tree in trees for one in tree.variables()}
    names = ", ".join(sorted(map(printer, variables.values()), key=printer.symbols.place))
    goal = Line(rf"\{'min' if sense > 0 else 'max'}_{{{names}}}", printer(objective))
    return [goal, *headed("subject to", list(map(printer, constraints.values())))]


def _of_constant(printer: Printer, symbol: str, constant: Any) -> Definition:
    if constant.size == 1 and not isinstance(constant, FeatureMatrix):
        value = printer.notation.number(float(constant.value.sum()))
        return Definition(symbol, value, f"{symbol} = {value}")
    shape = (
        constant.features.matrix.shape if isinstance(constant, FeatureMatrix) else constant.shape
    )
    text = " x ".join(map(str, shape)) + " entries" * (len(shape) == 1)
    sizes = r" \times ".join(map(str, shape))
    latex = rf"{symbol} \in \mathbb{{R}}^{{{sizes}}}"
    if isinstance(constant, LinearMap):
        x = printer.symbols.of_variable(constant.argument, "v")
        rule = f"{symbol} {x} = {printer(constant.image)}"
        return Definition(symbol, f"{text}, with {rule}", rf"{latex}, \quad {rule}")
    if meaning := getattr(constant, "meaning", None):
        return Definition(symbol, f"{text}: {meaning}", rf"{latex} \text{{: {meaning}}}")
    return Definition(symbol, text, latex)


def definitions(printer: Printer) -> Iterator[Definition]:
    """Of the symbols that have been printed so far."""
    symbols, done = printer.symbols, set()
    for constant in list(symbols.constants.values()):
        if isinstance(constant, FeatureMatrix) and isinstance(constant.features, KernelFeatures):
            symbols.of_gram(constant)
    for symbol, matrix in symbols.grams.items():
        kernel, Phi = matrix.features.points.kernel, symbols.reserve(matrix)
        is_factored = Phi in symbols.constants
        yield Definition(
            symbol,
            f"the Gram matrix of {kernel}" + f", {Phi} {Phi}'" * is_factored,
            symbol
            + rf" = {Phi} {Phi}^\top" * is_factored
            + rf" \text{{ is the Gram matrix of }} {LATEX.words(str(kernel))}",
        )
    while waiting := [symbol for symbol in symbols.constants if symbol not in done]:
        done.update(waiting)  # A definition can bring in further symbols.
        yield from (_of_constant(printer, symbol, symbols.constants[symbol]) for symbol in waiting)


def where(printer: Printer, first: Sequence[str] = ()) -> list[Line]:
    lines = [*first, *(one.latex for one in definitions(printer))]
    wording = printer.problem.wording if printer.problem else None
    if wording and wording.matrices and "S" in printer.symbols.constants:
        lines.append(wording.matrices)
    for name in printer.symbols.renamed.keys() - printer.symbols.asked:
        raise InputError(f"There is no symbol {name!r} to rename.")
    return headed("where", lines)


def model_latex(model: CompiledModel, problem: Problem | None, names: Mapping[str, Any]) -> str:
    named = labelled(model, problem, names)
    printer, (first, *rest) = Printer(LATEX, named), named.terms.values()
    lines = statement(printer, model.sense, sum(rest, first), named.constraints)
    return aligned([lines, where(printer)])
