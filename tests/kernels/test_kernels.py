"""The further kernels, Mercer's condition and the repair."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from samples import blobs, dual_optimum
from scipy import sparse
from sklearn.metrics import pairwise

import svmqp

X, Y = blobs(40)
NEW = np.random.default_rng(1).normal(size=(7, 3))
LAPLACIAN, RBF, LINEAR = svmqp.Laplacian(0.4), svmqp.RBF(gamma=0.5), svmqp.Linear()


def laplacian(A, B):
    return pairwise.laplacian_kernel(A, B, gamma=0.4)


def rbf(A, B):
    return pairwise.rbf_kernel(A, B, gamma=0.5)


KERNELS = {
    "laplacian": (LAPLACIAN, laplacian),
    "sum": (2 * RBF + LINEAR + 1, lambda A, B: 2 * rbf(A, B) + A @ B.T + 1),
    "product": ((LINEAR + RBF) * LAPLACIAN, lambda A, B: (A @ B.T + rbf(A, B)) * laplacian(A, B)),
    "function": (lambda x, z: (x @ z + 1) ** 2, lambda A, B: (A @ B.T + 1) ** 2),
    "mixed": (RBF + np.dot, lambda A, B: rbf(A, B) + A @ B.T),
    "sigmoid, outweighed": (
        LAPLACIAN + svmqp.Sigmoid(0.01, -0.001),
        lambda A, B: laplacian(A, B) + pairwise.sigmoid_kernel(A, B, 0.01, -0.001),
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_every_formulation_and_prediction(name):
    kernel, reference = KERNELS[name]
    problem = svmqp.Classification(X, Y, kernel=kernel)
    comparison = svmqp.compare(problem)
    assert comparison.agree
    optimum = dual_optimum(reference(X, X), Y, np.ones(40))
    assert comparison.reference.objective == pytest.approx(optimum, rel=1e-8)
    solution = svmqp.solve(problem)
    expected = reference(NEW, X) @ solution.coefficients + solution.b
    assert solution.decision_function(NEW) == pytest.approx(expected)
    assert problem.kernel.matrix(NEW, X) == pytest.approx(reference(NEW, X))
    assert "k(x, z)" in svmqp.Dual(problem).to_latex()
    assert problem.to_dict()["kernel"]["name"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["laplacian", "sum", "product"])
def test_tiled_kernels_on_many_sparse_rows(name):
    kernel, reference = KERNELS[name]
    points = sparse.random(1300, 400, density=0.01, random_state=0, format="csr")
    solution = svmqp.solve(svmqp.Classification(points, np.arange(1300) % 2, kernel=kernel))
    scores = reference(points.toarray(), points.toarray()) @ solution.coefficients
    assert solution.margins == pytest.approx(solution.problem.y * (scores + solution.b), abs=1e-9)


def test_the_rounding_bounds_hold_in_ball_arithmetic():
    points = X[:12] * [1, 30, 0.01]
    weights, rows = np.random.default_rng(0).normal(size=12) * 1e6, np.arange(12)
    formulas = {
        LAPLACIAN: lambda dot, l1, l2: l1,
        2 * RBF + LINEAR + 1: lambda dot, l1, l2: 2 * l2 + dot + 1,
        (LINEAR + RBF) * LAPLACIAN: lambda dot, l1, l2: (dot + l2) * l1,
    }
    balls = [[arb(value) for value in row] for row in points]
    with ctx.workprec(300):
        for kernel, formula in formulas.items():
            gram = svmqp.Classification(points, Y[:12], kernel=kernel).gram
            for x, high, low, error in zip(balls, *gram.enclose(rows, rows, weights), strict=True):
                total = arb(0)
                for z, weight in zip(balls, weights, strict=True):
                    pairs = list(zip(x, z, strict=True))
                    l1 = (-0.4 * sum(abs(a - b) for a, b in pairs)).exp()
                    l2 = (-0.5 * sum((a - b) * (a - b) for a, b in pairs)).exp()
                    total += float(weight) * formula(sum(a * b for a, b in pairs), l1, l2)
                assert abs(total - float(high) - float(low)) < float(error) < 0.1


@pytest.mark.parametrize(("degree", "coef0", "columns"), [(1, 1, 4), (2, 0, 6), (3, 2, 20)])
def test_the_polynomial_feature_map(degree, coef0, columns):
    kernel = svmqp.Polynomial(degree, 0.7, coef0)
    features = kernel.feature_map(X)
    assert features.shape == (40, columns)
    expected = pairwise.polynomial_kernel(X, NEW, degree, 0.7, coef0)
    assert features @ kernel.feature_map(NEW).T == pytest.approx(expected)
    lifted = svmqp.solve(svmqp.Classification(features, Y))
    implicit = svmqp.solve(svmqp.Classification(X, Y, kernel=kernel))
    assert lifted.objective == pytest.approx(implicit.objective, rel=2e-9)


def test_strings():
    # banana has an twice, na twice and ba once; ananas has an twice, na twice and as once.
    assert svmqp.Spectrum(2).matrix(["banana", "ananas", "x"]).tolist() == [
        [9, 8, 0],
        [8, 9, 0],
        [0, 0, 0],
    ]
    words = ["singing", "running", "walking", "walked", "jumped", "rested"]
    problem = svmqp.Classification(words, [*"pppddd"], kernel=svmqp.Spectrum(2), C=np.inf)
    solution = svmqp.solve(problem, solver="exact")
    assert isinstance(solution.objective, Fraction)
    assert list(solution.predict(["bringing", "tested"])) == ["p", "d"]


def cycle(count):
    return {node: [(node - 1) % count, (node + 1) % count] for node in range(count)}


def star(count):
    return {0: range(1, count)} | {node: [0] for node in range(1, count)}


def test_graphs():
    # At depth 0 all nodes match. At depth 1 those of equal degree do: 3 × 1, for star(3)'s middle.
    kernel = svmqp.WeisfeilerLehman(1)
    assert kernel.matrix([cycle(3), star(3)]).tolist() == [[18, 12], [12, 14]]
    labelled = [(star(3), dict(enumerate("abb"))), (star(3), dict(enumerate("bab")))]
    assert kernel.matrix(labelled).tolist() == [[10, 5], [5, 8]]
    graphs = [shape(count) for shape in (cycle, star) for count in (4, 5, 6)]
    solution = svmqp.solve(
        svmqp.Classification(graphs, ["cycle"] * 3 + ["star"] * 3, kernel=kernel)
    )
    assert list(solution.predict([star(9), cycle(9)])) == ["star", "cycle"]


def test_a_function_on_sets_serves_every_problem():
    sets = [{1, 2}, {1, 3}, {4, 5}, {4, 6}, {7}, {7, 8}]

    def shared(a, b):
        return len(a & b)

    problem = svmqp.Multiclass(sets, [*"aabbcc"], C=10, kernel=shared)
    for model in (svmqp.solve(problem), svmqp.one_vs_one(problem), svmqp.one_vs_rest(problem)):
        assert list(model.predict([{1, 2, 3}, {4, 5}, {7, 8}])) == [*"abc"]
    fit = svmqp.solve(svmqp.Regression(sets, range(6), C=100, epsilon=0, kernel=shared))
    assert fit.predict(sets) == pytest.approx(range(6), abs=1e-7)


def with_eigenvalues(values):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(values),) * 2))[0]
    return rotation * values @ rotation.T


@pytest.mark.parametrize("rotate", [np.diag, with_eigenvalues])
def test_mercer_judges_eigenvalues_against_the_largest(rotate):
    assert svmqp.check_mercer(svmqp.Precomputed(), rotate([9e8, 3, -5e-7])).passed
    for eigenvalues in ([9e8, 3, -1], [1, 1e-3, -5e-7], [9e-20, -1e-22]):
        K = rotate(eigenvalues)
        check = svmqp.check_mercer(svmqp.Precomputed(), K)
        assert not check.passed
        assert check.z @ K @ check.z == pytest.approx(eigenvalues[-1], rel=1e-5)
        assert check.value == pytest.approx(eigenvalues[-1], rel=1e-5)


def test_a_valid_kernel_on_unscaled_data_is_not_refuted():
    data = svmqp.load_data("breast-cancer")
    for kernel in (LINEAR, svmqp.Polynomial(3), svmqp.RBF(gamma=1e-9), svmqp.Laplacian(1e-6)):
        assert "NOT REFUTED" in repr(svmqp.check_mercer(kernel, data.X))


@pytest.mark.parametrize("kernel", [svmqp.Sigmoid(1, -1), lambda x, z: np.tanh(x @ z - 1)])
def test_an_indefinite_kernel_is_refused_and_can_be_repaired(kernel):
    K = np.tanh(X @ X.T - 1)
    check = svmqp.check_mercer(kernel, X)
    assert not check
    assert check.z @ K @ check.z < 0
    for make in (svmqp.Classification, svmqp.Regression, svmqp.Multiclass, svmqp.NuClassification):
        with pytest.raises(svmqp.InputError, match=r"indefinite.*repair_kernel"):
            make(X, Y, kernel=kernel)
    repair, eigenvalues = svmqp.repair_kernel(kernel, X), np.linalg.eigvalsh(K)
    negative = eigenvalues[eigenvalues < 0]
    assert repair.change == pytest.approx(np.linalg.norm(negative) / np.linalg.norm(eigenvalues))
    assert repair.removed == pytest.approx(negative)
    assert repair.transform(X) == pytest.approx(repair.matrix)
    solution = svmqp.solve(svmqp.Classification(repair.matrix, Y, kernel=svmqp.Precomputed()))
    assert solution.objective == pytest.approx(dual_optimum(repair.matrix, Y, np.ones(40)), 1e-7)
    assert svmqp.repair_kernel(RBF, X).change == 0


REFUSALS = {
    "not symmetric": lambda: svmqp.Classification(X, Y, kernel=lambda x, z: x[0] + 2 * z[0]),
    "gives nan for rows 0 and 0": lambda: svmqp.Classification(X, Y, kernel=lambda x, z: np.nan),
    "return one number": lambda: svmqp.Classification(X, Y, kernel=lambda x, z: x * z),
    "negative value": lambda: -1 * RBF,
    "cannot be combined": lambda: svmqp.Precomputed() + RBF,
    "a list with one item per point": lambda: svmqp.Spectrum().matrix("text"),
    "takes strings": lambda: svmqp.Spectrum().matrix(["text", None]),
    "list of neighbours": lambda: svmqp.WeisfeilerLehman().matrix([{0: [1]}]),
    "past the limit": lambda: svmqp.Classification(range(20_000), range(20_000), kernel=min),
    "columns, and the limit": lambda: svmqp.Polynomial(9).feature_map(np.ones((2, 99))),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_error_names_the_cause(words):
    with pytest.raises(svmqp.InputError, match=words):
        REFUSALS[words]()
