"""What is drawn, against values worked by hand or by scikit-learn."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import blobs
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, NuSVR, OneClassSVM

import svmqp
from svmqp import plots

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]


def drawn(plot, *what, projection=None, **options):
    ax = Figure().add_subplot(projection=projection)
    assert plot(*what, ax=ax, **options) is ax
    return ax


def points(ax, *words):
    """The data of every line whose label has these words."""
    lines = [line for line in ax.lines if all(word in line.get_label() for word in words)]
    parts = [line.get_data_3d() if ax.name == "3d" else line.get_data() for line in lines]
    return np.vstack([np.column_stack(part) for part in parts])


def collection(ax, name):
    return next(part for part in ax.collections if part.get_label() == name)


def vertices(ax, name):
    parts = [part for part in ax.collections if part.get_label() == name]
    return np.vstack([path.vertices for part in parts for path in part.get_paths()])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def near(values, tol=1e-7):
    return pytest.approx(np.array(values, dtype=float), abs=tol)


@pytest.fixture(scope="module")
def three_classes():
    y = np.repeat([0, 1, 2], 15)
    X = np.random.default_rng(0).normal(size=(45, 2)) + 2.5 * np.eye(3)[y, :2]
    return svmqp.Multiclass(X, y)


@pytest.mark.parametrize("solver", [None, "auto", "exact"])
def test_the_boundary_and_margins_of_three_points(three_points, solver):
    what = svmqp.solve(three_points, solver=solver) if solver else three_points
    ax = drawn(plots.boundary, what)
    assert vertices(ax, "boundary").sum(axis=1) == pytest.approx(4)
    assert set(vertices(ax, "margins").sum(axis=1).round(7)) == {2, 6}
    assert points(ax, "on margin") == near([[1, 1], [3, 3]])
    assert points(ax, "free support vector") == near([[3, 3], [1, 1]])
    assert points(ax, "class 1, outside margin") == near([[4, 3]])


def test_a_wrong_answer_has_its_own_slack_and_no_support_vectors(three_points):
    # f = 2x − 7, so the positive margin is x = 4, and (3, 3) has f = −1.
    ax = drawn(plots.boundary, svmqp.Solution(three_points, w=[2, 0], b=-7))
    assert ax.get_title().startswith("not optimal")
    assert np.array(collection(ax, "slack").get_segments()) == near([[[3, 3], [4, 3]]])
    assert points(ax, "misclassified") == near([[3, 3]])
    assert ax.get_aspect() == 1
    assert not any("support" in words for words in legend(ax))


def test_slack_is_left_out_where_it_would_not_look_perpendicular():
    X, y = blobs(40, 2)
    ax = drawn(plots.boundary, svmqp.Classification(X * [1, 100], y, C=1e-3))
    assert any(words.startswith("inside margin") for words in legend(ax))
    assert "slack" not in legend(ax)
    assert "differ in scale" in ax.get_title()


def test_nu_has_its_margins_at_rho():
    problem = svmqp.NuClassification([[0, 0], [0, 1], [4, 0], [4, 1]], [0, 0, 1, 1], nu=0.5)
    assert set(vertices(drawn(plots.boundary, problem), "margins")[:, 0].round(6)) == {0, 4}


def test_a_curved_boundary_is_where_scikit_learn_has_it():
    data = svmqp.load_data("moons")
    ax = drawn(plots.boundary, svmqp.Classification(data.X, data.y, kernel=svmqp.RBF(gamma=2)))
    f = SVC(gamma=2, tol=1e-8).fit(data.X, data.y).decision_function
    assert np.abs(f(vertices(ax, "boundary"))).max() < 0.01
    assert np.abs(f(vertices(ax, "margins"))) == pytest.approx(1, abs=0.01)


def test_a_narrow_kernel_keeps_its_islands():
    X = [[0, 0], [1, 1], [0.3141, 0.2718]]
    ax = drawn(
        plots.boundary, svmqp.Classification(X, [0, 0, 1], C=10, kernel=svmqp.RBF(gamma=1e8))
    )
    assert vertices(ax, "boundary").mean(axis=0) == near(X[2], 0.01)


def test_w_of_zero_has_no_line():
    ax = drawn(plots.boundary, svmqp.Classification(*XOR))
    assert "no hyperplane" in ax.get_title()
    assert not ax.collections


def test_a_custom_model_is_not_judged_as_the_standard_one(three_points):
    model = svmqp.Custom(three_points)
    model.constraints["flat"] = model.w[1] == 0  # Then w = (1, 0) and b = −2.
    solution = svmqp.solve(model)
    ax = drawn(plots.boundary, solution)
    assert ax.get_title().startswith("custom model: optimal, gap")
    assert vertices(ax, "boundary")[:, 0] == pytest.approx(2)
    assert not any("support" in words for words in legend(ax))
    assert "custom model: optimal" in drawn(plots.boundary, svmqp.verify(solution)).get_title()
    with pytest.raises(svmqp.InputError, match="conditions of its own"):
        plots.kkt(solution)


def test_large_data_are_sampled_and_say_so():
    X, y = blobs(20_000, 2)
    ax = drawn(plots.boundary, svmqp.Classification(X, y))
    assert len(points(ax, "class")) == 2000
    assert "2,000 of 20,000 rows" in ax.get_title()
    assert f"on margin ({len(points(ax, 'on margin'))})" in legend(ax)


def test_kkt_of_three_points(three_points):
    ax = drawn(plots.kkt, three_points.with_C(2))
    assert points(ax, "on margin") == near([[1, 1 / 8], [1, 1 / 8]])
    assert points(ax, "outside margin") == near([[1.5, 0]])


def test_kkt_shows_a_wrong_hyperplane_off_the_line(three_points):
    ax = drawn(plots.kkt, svmqp.Solution(three_points, w=[1, 1], b=-4))
    assert points(ax, "class") == near([[2, 0.25], [2, 0.25], [3, 0]])
    assert "from the optimum" in ax.get_ylabel()


def test_kkt_leaves_out_a_row_without_weight():
    X, y = [[3, 3], [1, 1], [0, 0]], [1, -1, 1]
    ax = drawn(plots.kkt, svmqp.Classification(X, y, sample_weight=[1, 2, 0]))
    assert points(ax, "class") == near([[1, 1 / 8], [1, 1 / 4]])
    assert "2 rows shown" in ax.get_title()


@pytest.mark.parametrize(
    ("X", "y", "nearest"),
    [
        ([[0, 0], [3, 4]], [0, 1], [[0, 0], [3, 4]]),
        ([[0, -1], [0, 3], [2, 0]], [0, 0, 1], [[0, 0], [2, 0]]),
        ([[0, 0], [2, 2], [1, 1], [3, 3], [5, 5]], [0, 0, 0, 1, 1], [[2, 2], [3, 3]]),
        ([[0, 0], [2, 0], [0, 2], [0.5, 0.5], [2, 2]], [0, 0, 0, 0, 1], [[1, 1], [2, 2]]),
    ],
)
def test_the_nearest_points_of_two_hulls(X, y, nearest):
    ax = drawn(plots.hulls, svmqp.Classification(X, y, C=1e-3, kernel=svmqp.RBF(gamma=1)))
    assert points(ax, "nearest points") == near(nearest)
    assert f"{math.dist(*nearest):.4g} apart" in ax.get_title()
    for place in vertices(ax, "boundary"):
        assert math.dist(place, nearest[0]) == pytest.approx(math.dist(place, nearest[1]))


def test_hulls_that_meet():
    assert points(drawn(plots.hulls, svmqp.Classification(*XOR)), "common") == near([[0.5, 0.5]])
    square = [[0, 0], [4, 0], [4, 4], [0, 4]]
    ax = drawn(plots.hulls, svmqp.Classification([*square, [2, 2], [1, 3]], [0] * 5 + [1]))
    assert points(ax, "common point") == near([[1, 3]])
    assert sorted(ax.patches[0].get_xy()[:-1].tolist()) == sorted(square)


def test_hulls_touch_in_fractions_that_floats_would_part():
    X = [[0, 0], [3, 1], [1, Fraction(1, 3)]]
    assert "hulls meet" in drawn(plots.hulls, svmqp.Classification(X, [0, 0, 1])).get_title()


def test_one_feature_lifts_to_a_parabola():
    kernel = svmqp.Polynomial(2, gamma=0.5, coef0=3)
    problem = svmqp.Classification([[-1], [0], [2], [3]], [1, 0, 0, 1], C=math.inf, kernel=kernel)
    ax = drawn(plots.lifted, problem)
    assert points(ax, "class") == near([[0, 0], [2, 4], [-1, 1], [3, 9]])
    x, square = vertices(ax, "boundary").T  # Midway between x² = 2x and x² = 2x + 3.
    assert square - 2 * x == pytest.approx(1.5)


def test_the_homogeneous_quadratic_lifts_to_its_feature_map():
    X, y = [[1, 1], [1, -1]], [1, 0]
    problem = svmqp.Classification(X, y, kernel=svmqp.Polynomial(2, gamma=2, coef0=0))
    ax, root = drawn(plots.lifted, problem, projection="3d"), math.sqrt(2)
    assert points(ax, "class") == near([[1, -root, 1], [1, root, 1]])
    assert set(points(ax, "margins")[:, 1].round(7)) == {round(-root, 7), round(root, 7)}


def test_a_projection_of_four_points_keeps_their_distances_in_feature_space():
    X, y = np.array([[0, 0], [1, 0], [0, 2], [1.5, 1]]), [0, 0, 1, 1]
    problem = svmqp.Classification(X, y, C=100, kernel=svmqp.RBF(gamma=0.5))
    ax = drawn(plots.lifted, problem, projection="3d")
    K, places = rbf_kernel(X, gamma=0.5), points(ax, "class")
    assert pdist(places) == near(np.sqrt(2 - 2 * K[np.triu_indices(4, 1)]))
    peer = SVC(C=100, gamma=0.5, tol=1e-9).fit(X, y)
    c, rows = peer.dual_coef_[0], peer.support_
    length = math.sqrt(c @ K[np.ix_(rows, rows)] @ c)
    assert places[:, 2] == near(peer.decision_function(X) / length, 1e-5)
    assert "projection" in ax.get_title()


def test_borders_lie_where_two_classes_tie_for_the_lead():
    problem = svmqp.Multiclass([[1, 0], [0, 1], [-1, -1]], ["a", "b", "c"])
    ax = drawn(plots.regions, svmqp.Solution(problem, w=[[1, 0], [0, 1], [0, 0]], b=[0, 0, 0]))
    scores = np.sort(np.pad(vertices(ax, "border"), [(0, 0), (0, 1)]))
    assert (scores[:, 2] - scores[:, 1]).max() < 0.01
    names = {text.get_text(): np.argmax([*text.get_position(), 0]) for text in ax.texts}
    assert names == {"a": 0, "b": 1, "c": 2}


def test_one_vs_one_regions_are_scikit_learns(three_classes):
    X, y = three_classes.X, three_classes.y
    ax = drawn(plots.regions, svmqp.one_vs_one(three_classes))
    peer = SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert peer.predict([text.get_position() for text in ax.texts]).tolist() == [0, 1, 2]
    assert points(ax, "misclassified") == near(X[peer.predict(X) != y])
    assert "tied: first class wins" in legend(ax)
    assert "tied: first class wins" not in legend(
        drawn(plots.regions, svmqp.one_vs_rest(three_classes))
    )


def test_the_tube_is_scikit_learns():
    x = np.linspace(0, 6, 25)[:, np.newaxis]
    y = np.sin(x[:, 0]) + np.random.default_rng(0).normal(0, 0.3, 25)
    ax = drawn(plots.tube, svmqp.Regression(x, y, epsilon=0.2, kernel=svmqp.RBF(gamma=1)))
    f = SVR(gamma=1, epsilon=0.2, tol=1e-9).fit(x, y).predict
    curve, edges = points(ax, "y = f(x)"), points(ax, "tube, ε")
    assert curve[:, 1] == near(f(curve[:, :1]), 1e-5)
    assert np.abs(edges[:, 1] - f(edges[:, :1])) == pytest.approx(0.2, abs=1e-5)
    beyond = np.abs(y - f(x)) - 0.2
    lengths = [math.dist(*ends) for ends in collection(ax, "slack").get_segments()]
    assert lengths == near(beyond[beyond > 1e-4], 1e-5)


def test_the_tube_of_several_features_is_against_f():
    problem = svmqp.Regression([[1, 0], [0, 1], [1, 1]], [2, 5, 5.5], epsilon=1)
    ax = drawn(plots.tube, svmqp.Solution(problem, w=[2, 3], b=0))
    assert points(ax, "inside tube") == near([[2, 2], [5, 5.5]])
    assert np.array(collection(ax, "slack").get_segments()) == near([[[3, 5], [3, 4]]])


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("hinge", lambda m: np.maximum(1 - m, 0)),
        ("squared-hinge", lambda m: np.maximum(1 - m, 0) ** 2),
        ("least-squares", lambda m: (1 - m) ** 2),
        ("logistic", lambda m: np.log1p(np.exp(-m))),
        ("epsilon-insensitive", lambda r: np.maximum(np.abs(r) - 0.3, 0)),
        ("squared-epsilon-insensitive", lambda r: np.maximum(np.abs(r) - 0.3, 0) ** 2),
    ],
)
def test_loss_curves(name, formula):
    across, up = points(drawn(plots.losses, name, epsilon=0.3), name).T
    assert up == near(formula(across))


@pytest.mark.parametrize("solver", ["auto", "smo", "osqp", "coordinate"])
def test_the_bounds_close_on_scikit_learns_optimum(solver):
    X, y = blobs(60, 2)
    peer = SVC(kernel="linear", tol=1e-9).fit(X, y)
    optimum = np.abs(peer.dual_coef_).sum() - (peer.coef_**2).sum() / 2
    ax = drawn(plots.convergence, svmqp.Classification(X, y), solver=solver)
    (steps, upper), lower = points(ax, "primal").T, points(ax, "dual")[:, 1]
    assert (np.diff(steps) > 0).all()
    assert lower[0] < 0.9 * optimum < 1.1 * optimum < upper[0]
    assert lower.max() <= upper.min()
    assert [lower[-1], upper[-1]] == pytest.approx([optimum, optimum], rel=1e-6)


def test_a_race_has_a_curve_for_each_solver():
    def broken(problem):
        raise ValueError

    frame = svmqp.trace(svmqp.Classification(*blobs(60, 2)), ["smo", "osqp", broken])
    ax = drawn(plots.convergence, frame, against="step")
    assert legend(ax) == ["smo (optimal)", "osqp (optimal)", "broken (error)"]
    assert len(points(ax, "osqp")) > 15
    assert points(drawn(plots.convergence, frame), "smo")[-1, 1] <= 1e-6


def test_smo_starts_with_the_pair_step_worked_by_hand():
    problem = svmqp.Classification([[3, 3], [1, 1]], [1, -1])
    ax = drawn(plots.convergence, problem, solver="smo")
    assert points(ax, "primal") == near([[0, 2], [1, 0.25]])
    assert points(ax, "dual") == near([[0, 0], [1, 0.25]])


def test_recorded_steps_may_be_fractions_or_infinite(three_points):
    # The first step gives w = (6, 4)/13, with a least margin of 10/13. Scaled, it is (3, 2)/5.
    record = svmqp.teaching.smo_steps(three_points.with_C(math.inf), pairs=[(1, 2), (0, 1), (0, 2)])
    ax = drawn(plots.convergence, record)
    np.testing.assert_allclose(points(ax, "primal")[:, 1], [np.nan, 13 / 50, 1 / 4, 1 / 4])
    assert "infinite at 1 of 4" in legend(ax)[0]
    gaps = points(drawn(plots.convergence, record, gap=True), "gap")[:, 1]
    np.testing.assert_allclose(gaps, [np.nan, 69 / 169, 25 / 169, np.nan])


def test_a_sweep_with_no_answer_at_all_can_be_drawn():
    row = {"data": "a", "formulation": "dual", "solver": "smo", "verdict": None}
    frame = pd.DataFrame([row | {"seconds": np.nan, "gap": np.nan}])
    ax = drawn(plots.accuracy_against_time, frame, measure="gap")
    ax.figure.draw_without_rendering()
    assert legend(ax) == ["smo (no answer)"]


def test_inseparable_data_have_nothing_to_converge_to():
    with pytest.raises(svmqp.NotSeparableError):
        plots.convergence(svmqp.Classification(*XOR, C=math.inf))


@pytest.mark.parametrize("name", ["boundary", "kkt", "hulls", "lifted", "regions", "tube"])
def test_labels_stay_text_and_the_legend_covers_nothing(name):
    X, y = blobs(30, 2)
    odd = r"$\bad{$"  # It raises if it is parsed as mathematics.
    frame, labels = pd.DataFrame(X, columns=[odd, "_x"]), np.where(y > 0, odd, "_b")
    problem = {
        "regions": svmqp.Multiclass(frame, labels),
        "tube": svmqp.Regression(frame[[odd]], X[:, 1]),
    }.get(name, svmqp.Classification(frame, labels))
    assert "bad" not in svmqp.Dual(problem).to_latex()
    ax = getattr(plots, name)(problem)
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= box.x0 < box.x1 <= ax.figure.bbox.x1
    assert odd in " ".join([*legend(ax), ax.get_xlabel()])
    pyplot.close(ax.figure)


def test_bad_input_is_refused_before_a_figure_opens(three_points, three_classes):
    wide, before = svmqp.Classification(np.eye(3), [0, 0, 1]), pyplot.get_fignums()
    for call, words in (
        (lambda: plots.boundary(wide), "two features"),
        (lambda: plots.boundary("moons"), "not str"),
        (lambda: plots.boundary(three_points, ax=[1]), "one matplotlib Axes"),
        (lambda: plots.hulls(three_classes), "two classes"),
        (lambda: plots.lifted(three_classes), "two classes"),
        (lambda: plots.lifted(svmqp.Classification(*XOR)), "w = 0"),
        (lambda: plots.regions(three_points), "Multiclass"),
        (lambda: plots.tube(three_points), "Regression"),
        (lambda: plots.losses("huber"), "must be one of"),
        (lambda: plots.losses([]), "names must be"),
        (lambda: plots.losses(["hinge", "epsilon-insensitive"]), "names must be"),
        (lambda: plots.losses(epsilon=-1), "epsilon"),
        (lambda: plots.convergence(svmqp.solve(three_points)), "no iterates"),
        (lambda: plots.convergence(three_points, solver="exact"), "no iterates"),
        (lambda: plots.convergence(3), "needs a problem"),
    ):
        with pytest.raises(svmqp.InputError, match=words):
            call()
    assert pyplot.get_fignums() == before


def test_a_one_class_region_is_where_scikit_learn_has_it():
    X, _ = blobs(40, 2)
    ax = drawn(plots.boundary, svmqp.OneClass(X, nu=0.2, kernel=svmqp.RBF(gamma=0.3)))
    f = OneClassSVM(nu=0.2, gamma=0.3, tol=1e-9).fit(X).decision_function
    assert np.abs(f(vertices(ax, "boundary"))).max() < 0.01
    clear, (region,) = X[np.abs(f(X)) > 0.01], collection(ax, "region").get_paths()
    assert list(region.contains_points(clear)) == list(f(clear) > 0)
    assert "margins" not in legend(ax)


def test_one_class_slack_ends_on_the_boundary():
    # Σα = 1.5 goes to the two nearest rows, so w = (1 + 3/2, 0), and the boundary is x = 3.
    ax = drawn(plots.boundary, svmqp.OneClass([[1, 0], [3, 0], [5, 1]], nu=0.5))
    assert np.array(collection(ax, "slack").get_segments()) == near([[[1, 0], [3, 0]]])


def test_nu_regression_has_the_tube_of_scikit_learn():
    x = np.linspace(0, 5, 30)[:, np.newaxis]
    y = np.sin(x[:, 0]) + np.cos(40 * x[:, 0]) / 4
    ax = drawn(plots.tube, svmqp.NuRegression(x, y, nu=0.4, kernel=svmqp.RBF(gamma=1)))
    peer, edges = NuSVR(nu=0.4, gamma=1, tol=1e-9).fit(x, y), points(ax, "tube, ε")
    free = peer.support_[np.abs(peer.dual_coef_[0]) < 1]
    epsilon = np.abs(y - peer.predict(x))[free].mean()
    assert np.abs(edges[:, 1] - peer.predict(edges[:, :1])) == pytest.approx(epsilon, abs=1e-4)


def test_a_users_loss_is_drawn_among_any_number_of_others():
    names = ["hinge", "squared-hinge", "least-squares", "logistic", svmqp.Loss(-0.3)]
    m, values = points(drawn(plots.losses, names), "Loss(lower=-0.3").T
    assert values == near(np.maximum(1 - m, 0.3 * (m - 1)))
    # In a regression both sides of the tube are charged.
    ax = drawn(plots.losses, ["epsilon-insensitive", svmqp.Loss(-0.3)], epsilon=1)
    r, values = points(ax, "Loss(").T
    assert values == near(0.6 + 1.3 * np.maximum(np.abs(r) - 1, 0))
    assert legend(drawn(plots.losses, svmqp.Loss(smoothing=1)))[0].endswith("smoothing=1)")
