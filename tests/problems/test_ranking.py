"""The ranking SVM, against scikit-learn on explicit differences and against plain cvxpy."""

import tracemalloc
from itertools import permutations

import cvxpy as cp
import numpy as np
import pytest
from samples import blobs, gram, solved_by_clarabel
from sklearn.svm import LinearSVC

import svmqp
from svmqp.cli.main import main

X = blobs(40)[0]
RANKS, GROUPS = np.digitize(X[:, 0] + X[::-1, 1], [-1, 0, 1]), np.array(list("ab" * 20))
PAIRS = [(i, j) for i, j in permutations(range(40), 2) if RANKS[i] > RANKS[j] and i % 2 == j % 2]
HIGHER, LOWER = np.transpose(PAIRS)


def test_one_pair_by_hand():
    """The difference is (2, 0), so w = (1/2, 0) and α = 1/4."""
    solution = svmqp.solve(svmqp.Ranking([[1, 5], [3, 5], [9, 9]], [0, 7, 1], groups=[1, 1, 2]))
    assert solution.problem.pairs.tolist() == [[1, 0]]
    assert [*solution.w, *solution.alpha, solution.b] == pytest.approx([0.5, 0, 0.25, 0])
    assert solution.predict([[4, 1]]) == pytest.approx([2])
    assert svmqp.verify(solution).margin_width == pytest.approx(2)


@pytest.mark.parametrize("solver", ["auto", "smo", "osqp", "interior", "coordinate"])
def test_the_linear_kernel_agrees_with_liblinear(solver):
    problem = svmqp.Ranking(X + 100, RANKS, C=0.1, groups=GROUPS)
    assert sorted(map(tuple, problem.pairs.tolist())) == PAIRS
    signs = np.resize([1, -1], len(PAIRS))
    peer = LinearSVC(C=0.1, loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6)
    peer.fit(signs[:, None] * (X[HIGHER] - X[LOWER]), signs)
    solution = svmqp.solve(problem, solver=solver)
    assert svmqp.verify(solution)
    assert solution.w == pytest.approx(peer.coef_[0], abs=1e-5)
    assert not svmqp.verify(svmqp.Solution(problem, w=1.01 * solution.w))


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.5)], ids=repr)
def test_kernels_and_weights_agree_with_cvxpy(kernel, loss, tmp_path):
    values, vectors = np.linalg.eigh(gram(kernel, X))
    L = vectors[:, values > 1e-10] * np.sqrt(values[values > 1e-10])
    weights, w = np.arange(40) % 3, cp.Variable(L.shape[1])
    losses = cp.pos(1 - (L[HIGHER] - L[LOWER]) @ w) ** (1 if loss == "hinge" else 2)
    value = cp.sum_squares(w) / 2 + 2 * (weights[HIGHER] * weights[LOWER]) @ losses
    expected = solved_by_clarabel(cp.Problem(cp.Minimize(value)), 1e-9).value
    settings = {"groups": GROUPS, "kernel": kernel, "loss": loss, "sample_weight": weights}
    problem = svmqp.Ranking(X, RANKS, **settings).with_C(2)
    svmqp.save_solution(svmqp.solve(problem), tmp_path / "fit.json")
    solution = svmqp.load_solution(tmp_path / "fit.json")
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(expected, rel=1e-7))
    assert svmqp.compare(svmqp.Custom(problem)).coincides


@pytest.mark.slow
def test_the_pairs_are_never_dense_rows():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 200))
    problem = svmqp.Ranking(points, points[:, 0] + 2 * rng.normal(size=600), C=1e-3)
    svmqp.solve(svmqp.Ranking(points[:250], points[:250, 0], C=1e-3))  # This compiles.
    tracemalloc.start()
    try:
        assert svmqp.verify(svmqp.solve(problem))
        assert tracemalloc.get_traced_memory()[1] < len(problem.pairs) * 200 * 8 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"y": np.ones(40)}, "nothing to rank"),
        ({"groups": np.arange(40)}, "nothing to rank"),
        ({"groups": [1, 2]}, "one entry per row"),
        ({"groups": [None, *[1] * 39]}, "row 0"),
        ({"y": GROUPS}, "y"),
        ({"C": np.inf}, "finite"),
        ({"X": np.ones((4000, 1)), "y": np.arange(4000)}, "7,998,000 pairs"),
    ],
)
def test_bad_input(settings, words):
    with pytest.raises(svmqp.InputError, match=words):
        svmqp.Ranking(**{"X": X, "y": RANKS} | settings)


def test_query_ids_come_from_a_file(tmp_path, capsys):
    """Only the first query has a pair, whose difference is 2."""
    (path := tmp_path / "ranks.txt").write_text("2 qid:7 1:3\n5 qid:10 1:-9\n1 QID:07 1:1\n")
    assert svmqp.load_data(path).groups.tolist() == [7, 10, 7]
    assert main(["solve", str(path), "--ranking", "--save", str(tmp_path / "fit.json")]) == 0
    assert main(["verify", str(tmp_path / "fit.json"), str(path)]) == 0
    capsys.readouterr()
    assert main(["predict", str(tmp_path / "fit.json"), str(path)]) == 0
    assert list(map(float, capsys.readouterr().out.split())) == pytest.approx([1.5, -4.5, 0.5])
