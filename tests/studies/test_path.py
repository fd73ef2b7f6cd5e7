"""The path against hand-solved problems, exact solves in fractions, and Clarabel."""

import itertools
import json
import math
import os
from fractions import Fraction

import numpy as np
import pytest
from matplotlib import image
from matplotlib.figure import Figure
from samples import CASES, KERNELS, blobs, case_problem, dual_optimum, gram
from scipy import sparse
from sklearn.svm import SVC

import svmqp
from svmqp.cli.main import main

TRIALS = int(os.environ.get("SVMQP_TRIALS", "40"))


def check_at(path, C):
    """The line itself must verify, with no solve to rescue it."""
    solution = path.at(C)
    assert (solution.status, solution.info.solver) == ("optimal", "path"), C
    fresh = svmqp.Solution(solution.problem, **solution.parts)
    assert svmqp.verify(fresh, tol=1e-8).verdict == "optimal", C


def check_everywhere(path, samples=20):
    assert path.status == "optimal"
    corners = path.breakpoints if len(path.breakpoints) else [1.0]
    low, high = max(corners[0] / 100, path.C[0]), min(corners[-1] * 100, path.C[1])
    between = np.exp(np.random.default_rng(0).uniform(np.log(low), np.log(high), samples))
    for C in [*path.breakpoints, *between]:
        check_at(path, C)


def exact_positions(problem, C):
    """Each row's side of the margin in exact arithmetic, with b inside its optimal interval."""
    solution = svmqp.solve(problem.with_C(Fraction(C)), solver="exact")
    low, high = svmqp.verify(solution).b_interval
    margins = solution.margins + problem.y.astype(int) * ((low + high) / 2 - solution.b)
    names = {1: "outside_margin", 0: "on_margin", -1: "inside_margin"}
    return {row: names[(margins[row] > 1) - (margins[row] < 1)] for row in problem.counted}


def check_events_exactly(path):
    """Just after each breakpoint, and just before the next, the events give the true positions."""
    problem, corners = path.problem, list(path.breakpoints)
    ends = [(corners[0] if corners else 1) / 1e4, *corners, (corners[-1] if corners else 1) * 1e4]
    positions = exact_positions(problem, ends[0])
    for segment, (start, end) in enumerate(itertools.pairwise(ends)):
        for event in (event for event in path.events if start == event.C):
            assert positions[event.row] == event.before != event.after
            positions[event.row] = event.after
        for share in (1e-5, 1 - 1e-5):
            assert exact_positions(problem, start + share * (end - start)) == positions
        for name, counts in path.counts.items():
            assert counts[segment] == list(positions.values()).count(name)


def test_three_points_by_hand(three_points):
    """α = (C, 0, C) and w = (2C, 2C), until both margins, 4C, reach 1."""
    path = svmqp.path(three_points)
    assert path.breakpoints == pytest.approx([1 / 4], rel=1e-14)
    assert [(event.row, event.before, event.after) for event in path.events] == [
        (0, "inside_margin", "on_margin"),
        (2, "inside_margin", "on_margin"),
    ]
    assert path.hard_margin_from == pytest.approx(1 / 4, rel=1e-14)
    for C, alpha in ((1e-30, 1e-30), (0.1, 0.1), (7, 0.25), (math.inf, 0.25)):
        assert path.at(C).alpha == pytest.approx([alpha, 0, alpha], rel=1e-12, abs=0)
        assert path.at(C).w == pytest.approx([2 * alpha] * 2, rel=1e-12, abs=0)
    assert "enters the margin from inside: 0, 2" in repr(path)
    assert json.loads(json.dumps(path.to_dict(), allow_nan=False))["C"] == [0, None]


def test_alpha_and_the_margin_width_are_read_off_the_line(three_points):
    """α = (C, 0, C) up to C = 1/4, so ‖w‖ = √8·min(C, 1/4). On XOR, w = 0 for every C."""
    path = svmqp.path(three_points)
    assert path.alpha(0.1) == pytest.approx([0.1, 0, 0.1], rel=1e-12, abs=0)
    assert [path.margin_width(C) for C in (0.1, 7)] == pytest.approx([50**0.5, 8**0.5])
    assert path.ending == "From C = 0.25 on, the solution is the hard margin."
    xor = svmqp.path(svmqp.Classification([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 0, 0]))
    assert xor.margin_width(3) == math.inf
    for read, C in itertools.product((xor.alpha, xor.margin_width), (0, math.inf)):
        with pytest.raises(svmqp.InputError, match="C must be"):
            read(C)


def test_an_empty_margin_between_two_segments():
    """On ±1 and ±2: w = 6C until 1/12, stays 1/2 until 1/4, and is then 2C until 1/2."""
    path = svmqp.path(svmqp.Classification([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    assert path.breakpoints == pytest.approx([1 / 12, 1 / 4, 1 / 2], rel=1e-14)
    assert list(path.counts["on_margin"]) == [0, 2, 0, 2]
    assert [path.at(C).w[0] for C in (0.05, 0.2, 0.3, 9)] == pytest.approx([0.3, 0.5, 0.6, 1])


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_solved_cases(name):
    problem = case_problem(CASES[name])
    path = svmqp.path(problem)
    check_everywhere(path)
    if CASES[name]["C"]:
        exact = svmqp.solve(problem, solver="exact").objective
        assert path.at(problem.C).objective == pytest.approx(float(exact), rel=1e-8)
    if not name.startswith(("bad-scale", "tiny-margin")) and problem.n_samples <= 30:
        check_events_exactly(path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(TRIALS))
def test_small_grids_full_of_ties_against_exact_solves(seed):
    rng = np.random.default_rng(seed)
    rows, features = rng.integers(3, 16), rng.integers(1, 4)
    X = rng.integers(-2, 3, (rows, features))
    y = np.append([0, 1], X[2:, 0] + rng.normal(size=rows - 2) > rng.choice([0, 1.5]))
    weights = np.append([1, 1], rng.integers(0, 4, rows - 2)) if seed % 3 == 0 else None
    kernel = svmqp.Polynomial(2) if seed % 2 else svmqp.Linear()
    path = svmqp.path(svmqp.Classification(X, y, kernel=kernel, sample_weight=weights))
    check_everywhere(path, samples=5)
    check_events_exactly(path)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=1 / 13)], ids=repr)
def test_heart_scale(data_folder, kernel):
    data = svmqp.load_data(data_folder / "heart_scale")
    check_everywhere(svmqp.path(svmqp.Classification(data.X, data.y, kernel=kernel)))


@pytest.mark.slow
@pytest.mark.parametrize("positive", ["setosa", "versicolor", "virginica"])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.5)], ids=repr)
def test_iris(positive, kernel):
    data = svmqp.load_data("iris", positive=positive)
    problem = svmqp.Classification(data.X, data.y, kernel=kernel)
    path = svmqp.path(problem)
    check_everywhere(path)
    if positive == "setosa" or not problem.is_linear:
        check_at(path, math.inf)
        assert path.counts["inside_margin"][-1] == 0
    else:
        assert path.hard_margin_from is None
        with pytest.raises(svmqp.NotSeparableError):
            path.at(math.inf)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_range_with_weights_agrees_with_clarabel_and_with_the_whole_path(kernel):
    X, y = blobs()
    weights = np.random.default_rng(1).choice([0, 0.3, 1, 2.5], len(y))
    settings = {"kernel": kernel, "sample_weight": weights, "class_weight": {1: 3, -1: 1}}
    problem = svmqp.Classification(X, y, **settings)
    part, whole = svmqp.path(problem, C=(0.05, 20)), svmqp.path(problem)
    assert part.C == (0.05, 20)
    inside = whole.breakpoints[(whole.breakpoints > 0.05) & (whole.breakpoints < 20)]
    assert part.breakpoints == pytest.approx(inside, rel=1e-8)
    for C in (0.05, 0.7, 20):
        expected = dual_optimum(gram(kernel, X), y, C * problem.weights)
        assert part.at(C).objective == pytest.approx(expected, rel=1e-8)
    assert not {event.row for event in whole.events} & set(np.flatnonzero(weights == 0))


def test_alpha_is_linear_between_breakpoints_and_bends_at_each():
    path = svmqp.path(svmqp.Classification(*blobs(30), kernel=svmqp.RBF(gamma=0.5)))
    corners = path.breakpoints
    alphas = np.array([path.at(C).alpha for C in corners])
    middles = np.array([path.at(C).alpha for C in (corners[1:] + corners[:-1]) / 2])
    assert middles == pytest.approx((alphas[1:] + alphas[:-1]) / 2, abs=1e-12)
    slopes = np.diff(alphas, axis=0) / np.diff(corners)[:, np.newaxis]
    assert np.abs(np.diff(slopes, axis=0)).max(axis=1).min() > 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("distance", [0, 1e-13, 1e-10, 1e-7, 1e-4])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_copies_and_near_copies(kernel, distance):
    X, y = blobs(24)
    twins = X + distance * np.random.default_rng(1).normal(size=X.shape)
    problem = svmqp.Classification(np.vstack([X, twins]), np.tile(y, 2), kernel=kernel)
    check_everywhere(svmqp.path(problem, C=(0, 1000)))


def test_other_forms_of_the_same_data_give_the_same_breakpoints():
    X, y = blobs(40)
    expected = svmqp.path(svmqp.Classification(X, y), C=(0, 100)).breakpoints
    wide = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((40, 5000))])
    for points, kernel in ((wide, svmqp.Linear()), (X @ X.T, svmqp.Precomputed())):
        path = svmqp.path(svmqp.Classification(points, y, kernel=kernel), C=(0, 100))
        assert path.breakpoints == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("C", [(0, 1e-9), (1e-12, 1e-9), (1e-9, 0.1), (5, 6), (5, math.inf)])
def test_a_range_without_breakpoints(three_points, C):
    path = svmqp.path(three_points, C=C)
    assert (path.C, len(path.breakpoints)) == (C, 0)
    assert path.hard_margin_from == (5 if C[0] == 5 else None)
    assert path.at(C[1]).alpha[0] == pytest.approx(min(C[1], 0.25), rel=1e-12)


def test_a_path_that_float64_cannot_follow_ends_where_it_is_still_certified():
    """Distinct points are separable under RBF, so it must not report that they are not."""
    data = svmqp.load_data("moons")
    with pytest.warns(svmqp.ConvergenceWarning, match="float64"):
        path = svmqp.path(svmqp.Classification(data.X, data.y, kernel=svmqp.RBF(gamma=0.05)))
    assert (path.status, path.hard_margin_from) == ("stalled", None)
    assert path.breakpoints[-1] < path.C[1] < math.inf
    check_at(path, path.C[1])
    with pytest.raises(svmqp.InputError, match="stops at"):
        path.at(2 * path.C[1])


def test_a_curve_that_rounding_hides_is_not_taken_for_the_last_line():
    """At this scale every entry of the Gram matrix rounds to 1, yet the true path bends."""
    X, y = blobs()
    with pytest.warns(svmqp.ConvergenceWarning):
        path = svmqp.path(svmqp.Classification(1e-9 * X, y, kernel=svmqp.Polynomial(2)))
    assert path.C[1] < 1e15
    assert "not separable" not in repr(path)


def test_a_wrong_pivot_cannot_pass_for_a_path(monkeypatch):
    from svmqp.solvers.path.tracer import Tracer

    monkeypatch.setattr(Tracer, "_is_dependent", lambda self, point, change: self.pivots > 20)
    with pytest.warns(svmqp.ConvergenceWarning):
        path = svmqp.path(svmqp.Classification(*blobs(), kernel=svmqp.RBF(gamma=0.5)), C=(0, 100))
    assert path.status == "stalled"
    check_at(path, path.C[1])


def test_a_time_limit_keeps_what_is_done():
    with pytest.warns(svmqp.ConvergenceWarning):
        path = svmqp.path(svmqp.Classification(*blobs(400)), C=(0.001, 100), time_limit=1e-9)
    assert (path.status, path.C[1] < 100) == ("time_limit", True)
    assert "Time ran out" in repr(path)


def test_error_rates_match_scikit_learn():
    (X, y), (held_out, labels) = blobs(80), blobs(200, seed=1)
    path = svmqp.path(svmqp.Classification(X, y, kernel=svmqp.RBF(gamma=0.5)))
    grid = [0.3, 2, 50]
    fits = [SVC(C=C, gamma=0.5, tol=1e-8).fit(X, y) for C in grid]
    expected = [1 - fit.score(held_out, labels) for fit in fits]
    assert path.error_rate(held_out, labels, grid) == pytest.approx(expected)
    with pytest.raises(svmqp.InputError, match="the classes are"):
        path.error_rate(held_out, labels > 0, grid)
    with pytest.raises(svmqp.InputError, match="200 rows"):
        path.error_rate(held_out, labels[:5], grid)


@pytest.mark.parametrize("C", [1, "12", (1, 1), (2, 1), (-1, 1), (0, math.nan), (1, 2, 3), None])
def test_a_bad_range_is_refused(three_points, C):
    with pytest.raises(svmqp.InputError, match="C"):
        svmqp.path(three_points, C=C)


def test_other_problems_are_refused(three_points):
    for problem in (three_points.with_loss("logistic"), svmqp.Regression([[0], [1]], [0, 1])):
        with pytest.raises(svmqp.InputError, match="sweep"):
            svmqp.path(problem)
    with pytest.raises(svmqp.InputError, match="limit of 10,000"):
        svmqp.path(svmqp.Classification(*blobs(10_001)))


def test_the_pictures_show_the_hand_solved_path(three_points):
    path, axes = svmqp.path(three_points), Figure().subplots(4)
    C, widths = svmqp.plots.path_margin(path, ax=axes[0]).lines[0].get_data()
    assert widths == pytest.approx(2 / (8**0.5 * np.minimum(C, 0.25)))
    (line,) = svmqp.plots.path_alpha(path, ax=axes[1]).collections[0].get_segments()
    assert line[:, 1] == pytest.approx(np.minimum(1, 0.25 / line[:, 0]))
    steps = svmqp.plots.path_counts(path, ax=axes[2]).lines
    assert [list(step.get_ydata()) for step in steps] == [[1, 1, 1], [0, 2, 2], [2, 0, 0]]
    errors = (
        svmqp.plots.path_error(path, [[9, 9], [9, 9]], [1, -1], ax=axes[3]).lines[0].get_ydata()
    )
    assert errors[-1] == 0.5


@pytest.mark.slow
def test_the_command(tmp_path, capfd):
    assert main(["path", "three-points", "--C", "1/10", "inf", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["breakpoints"] == pytest.approx([0.25])
    for name, seed in (("train.csv", 0), ("test.csv", 1)):
        np.savetxt(tmp_path / name, np.column_stack(blobs(seed=seed)), delimiter=",")
    files = ["--validation", str(tmp_path / "test.csv"), "--plot", str(tmp_path / "path.png")]
    assert main(["path", str(tmp_path / "train.csv"), "--standardize", *files]) == 0
    assert image.imread(tmp_path / "path.png").std() > 0
    assert main(["path", "moons", "--kernel", "rbf", "--gamma", "0.05"]) == 3
    assert main(["path", "moons", "--C", "2", "1"]) == 2
    assert "low < high" in capfd.readouterr().err
