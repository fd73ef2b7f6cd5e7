"""The command line's arguments."""

import argparse
from pathlib import Path

from svmqp import __version__

FORMULATIONS = ("hard-margin", "soft-margin", "hinge-loss", "loss-form", "dual")
_EXIT_CODES = (
    "exit codes: 0 verified; 1 not optimal, disagreeing, or no solution; 2 bad input; 3 undecided"
)


def _name(text: str) -> str:
    return text.lower().replace("_", "-")


def _add_shared(parser: argparse.ArgumentParser, *, can_plot: bool) -> None:
    add = parser.add_argument_group("data").add_argument
    add(
        "data",
        metavar="DATA",
        help="a CSV or LIBSVM-format file, or breast-cancer, diabetes, digits, iris, moons, "
        "three-points or wine",
    )
    add("--label", metavar="COLUMN", help="the CSV column of labels: a name, or a number from 1")
    add("--positive", metavar="CLASS", help="the class, or classes A,B, to set against the rest")
    add("--standardize", action="store_true", help="give each feature mean 0 and variance 1")
    add = parser.add_argument_group("problem").add_argument
    add("--C", "-C", help="the cost of slack, or inf for a hard margin (default: 1)")
    add(
        "--loss",
        type=_name,
        help="hinge (default), squared-hinge, least-squares or logistic; with several classes, "
        "weston-watkins (default) or crammer-singer",
    )
    add("--multiclass", action="store_true", help="keep all the classes")
    add("--regression", action="store_true", help="predict the label column as a number")
    add("--epsilon", help="half the width of the regression's tube (default: 0.1)")
    add("--nu", help="solve nu-SVC with this nu, in place of C")
    add("--intercept", help="free (default), absent or penalised")
    add("--intercept-scaling", metavar="S", help="a penalised b costs (b/S)^2/2 (default: 1)")
    add = parser.add_argument_group("kernel").add_argument
    add(
        "--kernel",
        type=str.lower,
        default="linear",
        choices=("linear", "poly", "polynomial", "rbf", "laplacian", "sigmoid", "precomputed"),
        help="default: linear",
    )
    add("--gamma", help="such as 0.5 or 1/13 (default: 1/features, and 1 for poly)")
    add("--degree", type=int, help="of the poly kernel (default: 3)")
    add("--coef0", help="of the poly kernel (default: 1) or the sigmoid (default: 0)")
    add("--repair-kernel", action="store_true", help="use the nearest valid Gram matrix")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON, and nothing else")
    if can_plot:
        add(
            "--plot", metavar="FILE", type=Path, help="save a picture, such as plot.png or plot.pdf"
        )
    parser.set_defaults(plot=None)
    parser.add_argument("--no-refine", action="store_true", help="skip the active-set finish")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="svmqp", description="Solve, compare and verify SVMs.", epilog=_EXIT_CODES
    )
    parser.add_argument("--version", action="version", version=f"svmqp {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, summary: str, tol: float, time_limit: float | None
    ) -> argparse.ArgumentParser:
        # Without abbreviations, a later flag cannot break a command that works today.
        sub = commands.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        _add_shared(sub, can_plot=name != "losses")
        sub.add_argument(
            "--tol", type=float, default=tol, help="relative gap (default: %(default)s)"
        )
        sub.add_argument(
            "--time-limit",
            type=float,
            default=time_limit,
            metavar="SECONDS",
            help="for each solve (default: %(default)s)",
        )
        return sub

    solvers = "osqp, smo, interior, coordinate, newton, blocks, exact or cvxpy:NAME"
    compare = command("compare", "solve every formulation with every solver", 1e-6, 30.0)
    compare.add_argument("--solver", action="append", help=f"{solvers}; may be repeated")
    solve = command("solve", "solve one problem and print its certificate", 1e-9, None)
    solve.add_argument("--solver", default="auto", help=f"auto (default), {solvers}")
    solve.add_argument("--formulation", type=_name, choices=FORMULATIONS)
    command("losses", "solve and certify the same data under each loss", 1e-9, None)
    return parser
