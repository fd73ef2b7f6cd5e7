"""Each tool works on a kind of problem or refuses it. None may crash, or quietly misread it."""

from functools import partial

import numpy as np
import pytest
from matplotlib import pyplot
from samples import blobs

import svmqp
from svmqp import plots, teaching, testing

X, Y = blobs(24, 2)
RBF, PINBALL = svmqp.RBF(gamma=0.5), svmqp.Loss(lower=-0.3)
FOR_ALL = "kkt convergence assert_optimal Custom trace derive_dual compare"
TWO_CLASSES = "boundary hulls lifted compare_losses leave_one_out_bounds leave_one_out sweep"
# Each problem, with the tools that take it beside those that take all.
PROBLEMS = {
    "one class": (svmqp.OneClass(X, nu=0.3, kernel=RBF), "boundary"),
    "nu-regression": (svmqp.NuRegression(X, X[:, 0] ** 2), "tube sweep"),
    "margin problem": (
        svmqp.MarginProblem(X, S=np.diff(np.eye(24), axis=0), r=Y[1:], costs=2, loss=PINBALL),
        "",
    ),
    "ranking": (svmqp.Ranking(X, np.arange(24) % 3, groups=np.arange(24) // 6), ""),
    "pinball": (svmqp.Classification(X, Y, loss=PINBALL), TWO_CLASSES),
    "huberised": (svmqp.Classification(X, Y, loss=svmqp.Loss(smoothing=0.5)), TWO_CLASSES),
    "several classes": (
        svmqp.Multiclass(X, np.digitize(X[:, 0], [-0.5, 0.5]), C=10, loss=PINBALL),
        "regions compare_losses leave_one_out_bounds leave_one_out sweep",
    ),
}
ON_A_SOLUTION = (
    *(plots.boundary, plots.kkt, plots.lifted, plots.regions, plots.tube),
    *(svmqp.leave_one_out_bounds, testing.assert_optimal, partial(svmqp.audit, X=X, y=Y)),
)
ON_A_PROBLEM = (
    *(plots.hulls, plots.convergence, svmqp.compare_losses, svmqp.path, svmqp.Custom),
    *(svmqp.one_vs_one, svmqp.one_vs_rest, partial(svmqp.sweep, workers=0)),
    *(svmqp.leave_one_out, svmqp.trace, svmqp.derive_dual, svmqp.compare),
    *(teaching.explore, teaching.smo_steps, teaching.worked_solution),
    partial(teaching.grade, w=[1, 1], b=0),
)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", PROBLEMS)
def test_which_tools_take_a_problem(name):
    (problem, expected), taken = PROBLEMS[name], set()
    for tools, what in ((ON_A_PROBLEM, problem), (ON_A_SOLUTION, svmqp.solve(problem))):
        for tool in tools:
            try:
                tool(what)
            except svmqp.InputError:
                continue
            taken.add(getattr(tool, "func", tool).__name__)
    assert taken == {*FOR_ALL.split(), *expected.split()}


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_optimum_lies_on_the_line_of_the_kkt_picture(name):
    problem = PROBLEMS[name][0]
    *marks, line = plots.kkt(problem).lines
    margins, heights = np.vstack([one.get_xydata() for one in marks]).T
    # The line falls, so a point on it lies between its heights just to the right and to the left.
    low, high = (np.interp(margins + shift, *line.get_data()) for shift in (1e-6, -1e-6))
    allowed = 0.02 if name == "huberised" else 1e-6  # A curved line is drawn through samples.
    assert ((low - allowed <= heights) & (heights <= high + allowed)).all()
    assert heights.min() == pytest.approx(-0.3 if problem.loss == PINBALL else 0, abs=1e-6)


@pytest.mark.parametrize("name", ["pinball", "several classes"])
def test_compare_losses_includes_the_problems_own(name):
    problem = PROBLEMS[name][0]
    *built_in, own = svmqp.compare_losses(problem).rows
    assert (len(built_in), own.loss, own.model.problem) == (4, str(PINBALL), problem)
