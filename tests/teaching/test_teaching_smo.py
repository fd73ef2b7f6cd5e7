"""SMO step by step, against steps worked by hand and the dual evaluated directly."""

import base64
import io
import json
import math
from fractions import Fraction as F

import numpy as np
import pytest
import reference
from matplotlib.figure import Figure
from PIL import Image
from samples import CASES, blobs, case_problem, dual_optimum, gram

import svmqp
from svmqp.teaching import smo_steps


def test_three_steps_by_hand(three_points):
    run = smo_steps(three_points, pairs=[(1, 2), (0, 1), (0, 2)])
    found = [(s.errors, s.eta, s.L, s.H, s.unclipped, s.clipped, s.b) for s in run.steps]
    assert found == [
        ((-1, 1), 13, 0, 1, F(2, 13), False, F(-23, 13)),
        ((F(-6, 13), 0), 1, 0, F(2, 13), F(-4, 13), True, F(-11, 13)),
        ((0, F(10, 13)), 8, 0, 1, F(1, 4), False, -2),
    ]
    assert [step.dual for step in run.steps] == [F(2, 13), F(36, 169), F(1, 4)]
    assert run.solution.alpha.tolist() == [F(1, 4), 0, F(1, 4)]
    assert (run.last.gap, run.suggestion) == (0, None)
    assert "0 (clipped)" in repr(run)
    assert json.loads(json.dumps(run.to_dict()))["steps"][0]["b"] == "-23/13"


def test_the_optimal_b_is_stated_where_platts_is_not():
    # Both points of the pair end at C, and the third allows only b = 0.
    run = smo_steps(svmqp.Classification([[-1], [0], [-1]], [1, -1, 1]))
    assert (run.last.gap, run.last.b, run.solution.b) == (0, F(-1, 2), 0)
    assert "best b for this alpha, 0." in " ".join(repr(run).split())


def test_a_run_is_extended_without_being_changed(three_points):
    start = smo_steps(three_points, pairs=[])
    first = start.then(1, 2)
    assert first.finish().last.dual == F(1, 4)
    assert (len(start.steps), len(first.steps), first.suggestion) == (0, 1, (0, 1))
    assert start.start.primal == 2  # With w = 0, the best b = 1 leaves one slack of 2.


@pytest.mark.parametrize("seed", range(20))
def test_any_pair_moves_to_the_best_point_of_its_segment(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = (
        rng.integers(-1, 2, (6, 2)),
        np.array([1, -1] * 3),
        [1, 2, *rng.integers(0, 3, 4)],
    )
    kernel = svmqp.Polynomial(2) if seed % 2 else svmqp.Linear()
    problem = svmqp.Classification(X, y, C="1/2", kernel=kernel, sample_weight=weights)
    K, costs = np.array(reference.exact_gram(X, kernel)), np.array([F(int(w), 2) for w in weights])
    run = smo_steps(problem, pairs=[rng.permutation(6)[:2] for _ in range(5)])

    def moved(before, i, j, alpha_j):
        alpha = before.alpha.copy()
        alpha[[i, j]] = alpha[i] + int(y[i] * y[j]) * (alpha[j] - alpha_j), alpha_j
        is_inside = ((alpha >= 0) & (alpha <= costs)).all()
        return alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2 if is_inside else None

    for before, step in zip([run.start, *run.steps], run.steps, strict=False):
        i, j = step.pair
        assert step.errors == tuple((K @ (before.alpha * y) + before.b - y)[[i, j]])
        assert moved(before, i, j, step.alpha[j]) == step.dual
        assert (
            max(moved(before, i, j, step.L + (step.H - step.L) * F(k, 16)) for k in range(17))
            <= step.dual
        )
        assert moved(before, i, j, step.L - F(1, 10**9)) is None
        assert moved(before, i, j, step.H + F(1, 10**9)) is None
        after = K @ (step.alpha * y) + step.b - y
        assert all(after[row] == 0 for row in (i, j) if 0 < step.alpha[row] < costs[row])


@pytest.mark.parametrize(
    "name",
    ["textbook-1", "degenerate-1", "duplicates-1", "duplicates-3", "free-bias-1", "zero-w-1"],
)
def test_every_step_brackets_the_solved_optimum(name):
    run, optimum = smo_steps(case_problem(CASES[name])), F(CASES[name]["objective"])
    assert all(state.dual <= optimum <= state.primal for state in [run.start, *run.steps])
    assert svmqp.verify(run.solution).verdict == "optimal"


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.5)])
def test_floats_reach_clarabels_optimum(kernel):
    X, y = blobs(40)
    run = smo_steps(svmqp.Classification(X, y, C=0.3, kernel=kernel), tol=1e-9)
    optimum = dual_optimum(gram(kernel, X), y, np.full(40, 0.3))
    assert run.solution.objective == pytest.approx(optimum, rel=2e-9)
    assert len(repr(run).splitlines()) < 20


def test_long_fractions_give_way_to_floats():
    X, y = np.random.default_rng(0).integers(-9, 10, (12, 2)), [1, -1] * 6
    run = smo_steps(svmqp.Classification(X, y, C=0.1))
    assert [type(step.eta) for step in run.steps[:: len(run.steps) - 1]] == [F, np.float64]
    optimum = dual_optimum(X @ X.T, np.array(y), np.full(12, 0.1))
    assert run.last.dual == pytest.approx(optimum, rel=1e-6)


def test_a_run_that_does_not_arrive_says_so(monkeypatch):
    monkeypatch.setattr("svmqp.teaching.smo.trace.MOST_STEPS", 3)
    with pytest.warns(svmqp.ConvergenceWarning, match="after 3 steps"):
        run = smo_steps(svmqp.Classification(*blobs()))
    assert svmqp.verify(run.solution).verdict == "not_optimal"


def test_the_box_shows_the_segment_and_the_clipping(three_points):
    run, ax = smo_steps(three_points, pairs=[(1, 2), (0, 1)]), Figure().subplots()
    assert run.plot(2, ax=ax) is ax
    lines = {line.get_label(): line.get_xydata() * 13 for line in ax.lines}
    np.testing.assert_allclose(lines["from L to H"], [[2, 0], [0, 2]], atol=1e-14)
    np.testing.assert_allclose(lines["unclipped"], [[2, 0], [6, -4]], atol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("C", [1, math.inf])
def test_the_animation_has_a_frame_for_each_step(three_points, C):
    film = smo_steps(three_points.with_C(C), pairs=[(1, 2), (0, 1), (0, 2)]).animation()
    data = film._repr_html_().partition("base64,")[2].rstrip('">')
    assert Image.open(io.BytesIO(base64.b64decode(data))).n_frames == 3


def test_bad_requests_are_refused(three_points):
    run = smo_steps(three_points, pairs=[])
    for call, words in (
        (lambda: run.then(1, 1), "two different rows"),
        (lambda: run.then(1, 3), "from 0 to 2"),
        (lambda: run.then(-1, 0.5), "from 0 to 2"),
        (lambda: run.then(0, 2).plot(0), "count from 1"),
        (run.animation, "there are 0"),
        (lambda: smo_steps(three_points, pairs=(0, 2)), "list of pairs"),
        (lambda: smo_steps(svmqp.Classification(*blobs(501))), "at most 500 rows"),
    ):
        with pytest.raises(svmqp.InputError, match=words):
            call()
    with pytest.raises(svmqp.NotSeparableError):
        smo_steps(case_problem(CASES["infeasible-1"]))
