"""A sweep's rows, against exact values and scikit-learn on the same folds."""

import math
import os
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmqp

X, y = make_classification(90, 5, weights=[0.65], flip_y=0.15, random_state=3)
THREE_POINTS = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]


def sweep(data, **settings):
    return svmqp.sweep(data, **{"workers": 0} | settings)


def folds(seed=0):
    return StratifiedKFold(3, shuffle=True, random_state=seed)


def dual_value(model, gram):
    signed, rows = model.dual_coef_[0], model.support_
    return np.abs(signed).sum() - signed @ gram[np.ix_(rows, rows)] @ signed / 2


def test_rows_come_in_the_order_given_and_hold_the_exact_optimum():
    """Below C = 1/4 both support vectors are bound, and the optimum is 2C - 4C^2."""
    frame = sweep(
        "three-points",
        formulations=["Soft_Margin", svmqp.Dual],
        solvers=["OSQP", "exact"],
        parameters={"C": [1, Fraction(1, 10), 1.0]},
    )
    assert list(zip(frame.formulation, frame.solver, frame.C, strict=True)) == [
        (formulation, solver, C)
        for formulation in ("soft-margin", "dual")
        for solver in ("osqp", "exact")
        for C in (1, 0.1)
    ]
    assert set(frame.verdict) == {"optimal"}
    for row, optimum in zip(frame.itertuples(), [Fraction(1, 4), Fraction(4, 25)] * 4, strict=True):
        assert row.lower <= optimum <= row.upper
        assert row.objective == pytest.approx(optimum, rel=1e-12)
    assert frame.n_support.tolist() == [2] * 8
    assert frame.margin_width[0] == pytest.approx(2 * math.sqrt(2))
    assert frame.start_C.fillna(0).tolist() == [0.1, 0] * 4
    assert set(frame.numpy_version) == {np.__version__}
    assert set(frame.svmqp_version) == {svmqp.__version__}


@pytest.mark.parametrize("ready", [False, True])
def test_weighted_folds_agree_with_scikit_learn(ready):
    weights, by_class = np.random.default_rng(0).uniform(0.2, 3, len(y)), {1: 2}
    grid = {"kernel": svmqp.RBF(gamma=0.2), "class_weight": by_class}
    data = svmqp.Dataset(X, y, sample_weight=weights)
    if ready:
        data, grid = svmqp.Classification(X, y, sample_weight=weights, **grid), {}
    frame = sweep(data, parameters=grid | {"C": [0.5, 5]}, folds=3, seed=[4, 5])
    assert len(frame) == 12
    for row in frame.itertuples():
        train, test = list(folds(row.seed).split(X, y))[row.fold]
        model = svm.SVC(C=row.C, gamma=0.2, class_weight=by_class, tol=1e-8)
        model.fit(X[train], y[train], weights[train])
        expected = dual_value(model, rbf_kernel(X[train], gamma=0.2))
        assert row.objective == pytest.approx(expected, rel=1e-6)
        assert row.test_accuracy == model.score(X[test], y[test])
        assert row.train_accuracy == model.score(X[train], y[train])
        assert (row.n_train, row.n_test) == (60, 30)


def test_a_gram_matrix_a_function_and_sparse_rows_are_sliced_alike():
    def gaussian(x, z):
        return math.exp(-0.2 * ((x - z) ** 2).sum())

    wide = sparse.hstack([X, sparse.csr_matrix((len(y), 400))])
    data = {
        "gram": svmqp.Classification(rbf_kernel(X, gamma=0.2), y, kernel=svmqp.Precomputed()),
        "function": svmqp.Classification(X, y, kernel=gaussian),
        "sparse": svmqp.Classification(wide, y, kernel=svmqp.RBF(gamma=0.2)),
    }
    expected = cross_val_score(svm.SVC(gamma=0.2, tol=1e-8), X, y, cv=folds()).tolist()
    assert sweep(data, folds=3).test_accuracy.tolist() == expected * 3


def test_strings_are_split_into_folds():
    words = ["aaa", "aaaa", "aaaaa", "bbb", "bbbb", "bbbbb"]
    frame = sweep((words, list("AAABBB")), parameters={"kernel": svmqp.Spectrum(2)}, folds=3)
    assert frame.test_accuracy.tolist() == [1, 1, 1]


def test_standardising_sees_only_the_training_rows():
    skewed = pd.DataFrame(X * [1, 10, 100, 1, 1])
    frame = sweep((skewed, y), parameters={"standardize": True}, folds=3)
    for row, (train, test) in zip(frame.itertuples(), folds().split(X, y), strict=True):
        model = make_pipeline(StandardScaler(), svm.SVC(kernel="linear", tol=1e-8))
        model.fit(skewed.iloc[train], y[train])
        scaled = model[0].transform(skewed.iloc[train])
        assert row.objective == pytest.approx(dual_value(model[1], scaled @ scaled.T), rel=1e-6)
        assert row.test_accuracy == model.score(skewed.iloc[test], y[test])


def test_regression_and_nu_agree_with_scikit_learn():
    points, targets = make_regression(45, 3, noise=5, random_state=0)
    frame = sweep((points, targets), parameters={"epsilon": 0.5, "C": 3}, folds=3)
    errors = -cross_val_score(
        svm.SVR(kernel="linear", C=3, epsilon=0.5, tol=1e-9),
        points,
        targets,
        cv=KFold(3, shuffle=True, random_state=0),
        scoring="neg_root_mean_squared_error",
    )
    assert frame.test_rmse.tolist() == pytest.approx(errors, rel=1e-5)
    assert frame.test_accuracy.isna().all()
    frame = sweep((X, y), parameters={"nu": 0.5, "kernel": svmqp.RBF(gamma=0.2)}, folds=3)
    expected = cross_val_score(svm.NuSVC(gamma=0.2, tol=1e-8), X, y, cv=folds())
    assert frame.test_accuracy.tolist() == expected.tolist()


def test_each_data_set_takes_the_parameters_that_it_has():
    corners = np.repeat(np.eye(3), 2, axis=0), list("aabbcc")
    data = {
        "two": THREE_POINTS,
        "three": corners,
        "ready": svmqp.Multiclass(*corners, loss="crammer-singer"),
        "line": svmqp.Regression([[0], [1]], [0, 1]),
    }
    frame = sweep(data, parameters={"epsilon": [0, 0.25], "C": 100})
    assert frame.problem.tolist() == ["Classification", *["Multiclass"] * 2, *["Regression"] * 2]
    assert frame.objective.tolist() == pytest.approx([1 / 4, 1, 1, 1 / 2, 1 / 8])
    assert frame.train_accuracy[:3].tolist() == [1, 1, 1]


def test_kernels_that_print_alike_are_told_apart():
    kernels = [lambda x, z: x @ z, lambda x, z: 2 * x @ z]
    frame = sweep(THREE_POINTS, parameters={"kernel": kernels})
    assert frame.kernel.tolist() == ["<lambda>", "<lambda> #2"]
    assert frame.objective.tolist() == pytest.approx([1 / 4, 1 / 8])


def test_a_formulation_that_changes_the_data_gets_no_score():
    formulations = {
        "same": lambda p: svmqp.Classification(p.X, p.y.astype(int)),
        "doubled": lambda p: svmqp.Classification(2 * p.X, p.y),
    }
    frame = sweep(THREE_POINTS, formulations=formulations)
    assert frame.objective.tolist() == pytest.approx([1 / 4, 1 / 16])
    assert frame.train_accuracy.fillna(-1).tolist() == [1, -1]


def test_a_failure_is_a_row_without_an_optimal_verdict():
    formulations = ["hard-margin", "soft-margin", {"broken": lambda problem: 1 / 0}]
    frame = sweep(XOR, formulations=formulations, solvers=["osqp", "smo"])
    statuses = ["not_separable", "refused", "optimal", "refused", "error", "error"]
    assert frame.status.tolist() == statuses
    failed = frame.drop(2)
    assert failed.verdict.isna().all()
    assert failed.message.notna().all()
    assert frame.message[4] == "ZeroDivisionError: division by zero"
    late = sweep("breast-cancer", solvers=["smo", "osqp"], time_limit=1e-9)
    assert set(late.status) == {"time_limit"}
    assert "optimal" not in set(late.verdict)
    assert late.message.str.contains("time_limit").all()
    assert late.dtypes.equals(frame.dtypes)


@pytest.mark.slow
def test_a_process_that_dies_costs_at_most_its_own_cell(tmp_path):
    marker = str(tmp_path / "died once")

    def fragile(problem):
        is_first_time = problem.C == 3 and not os.path.exists(marker)
        if is_first_time:
            os.mkdir(marker)
        if problem.C == 2 or is_first_time:
            os._exit(1)
        return svmqp.Dual(problem)

    frame = svmqp.sweep(
        THREE_POINTS, formulations=["dual", fragile], parameters={"C": [1, 2, 3]}, workers=2
    )
    assert frame.status.tolist() == [*["optimal"] * 4, "crashed", "optimal"]
    assert pd.isna(frame.verdict[4])
    assert frame.start_C[5] == 1


def test_code_that_ignores_the_time_limit_is_ended(monkeypatch):
    monkeypatch.setattr("svmqp.studies.sweeps.isolation._SECONDS_TO_COMPILE", 0)
    endless = {"endless": lambda problem: time.sleep(1e6)}
    frame = svmqp.sweep(THREE_POINTS, formulations=endless, time_limit=0.1)
    assert frame.status.tolist() == ["time_limit"]
    assert frame.verdict.isna().all()


@pytest.mark.slow
def test_the_next_sweep_takes_over_the_children_unless_they_ran_users_code(monkeypatch):
    started, popen = [], subprocess.Popen

    def start(*arguments, **settings):
        started.append(popen(*arguments, **settings))
        return started[-1]

    def alive_after(**settings):
        assert svmqp.sweep(THREE_POINTS, workers=1, **settings).verdict.tolist() == ["optimal"]
        return [child.poll() is None for child in started]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setenv("SOME_SETTING", "a child sees only the environment that it started in")
    assert alive_after() == alive_after() == [True]
    monkeypatch.setenv("SOME_SETTING", "changed")
    assert alive_after() == [False, True]
    assert alive_after(formulations={"own": lambda problem: problem}) == [False, False]


def test_a_solve_that_had_to_compile_is_timed_again_on_one_thread():
    import numba
    from threadpoolctl import threadpool_info

    class Probe:
        def __call__(self, problem):
            if problem.C == 2:
                fresh(1)
            calls.append((problem.C, {pool["num_threads"] for pool in threadpool_info()}))
            return problem

    fresh, calls = numba.njit(lambda x: x + 1), []
    sweep(THREE_POINTS, parameters={"C": [1, 2, 3]})
    sweep(THREE_POINTS, formulations={"probe": Probe()}, parameters={"C": [1, 2, 3]})
    assert calls[-3:] == [(2, {1}), (2, {1}), (3, {1})]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solvers": ["smo", "simplex"]}, "no solver 'simplex'"),
        ({"solvers": "cvxpy:nothing"}, "cvxpy has no solver"),
        ({"solvers": []}, "solvers is empty"),
        ({"solvers": {"smo", "osqp"}}, "no order"),
        ({"formulations": "primal"}, "formulation must be one of"),
        ({"formulations": lambda problem: problem}, "needs a name"),
        ({"formulations": ["dual", {"dual": svmqp.SoftMargin}]}, "Two formulations"),
        ({"parameters": {"gamma": [1]}}, "no parameter 'gamma'"),
        ({"parameters": [1, 10]}, "must be a dict"),
        ({"parameters": {"C": [1, -1]}}, "C must be positive"),
        ({"parameters": {"C": [math.nan]}}, "C must be positive"),
        ({"parameters": {"loss": "huber"}}, "loss must be one of"),
        ({"parameters": {"kernel": "rbf"}}, "kernel must be"),
        ({"parameters": {"class_weight": "even"}}, "class_weight must be"),
        ({"parameters": {"standardize": "no"}}, "True or False"),
        ({"parameters": {"epsilon": 0.1}}, "applies to none"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 40}, "smallest class"),
        ({"seed": [1, 2]}, "need folds"),
        ({"seed": None}, "seed must be"),
        ({"tol": 2}, "below 1"),
        ({"workers": -1}, "workers must be"),
        ({"workers": None, "client": "cluster"}, "running distributed.Client"),
        ({"data": {}}, "at least one"),
        ({"data": X}, "A data set must be"),
        ({"data": [X, y]}, "as a dict"),
        ({"data": "no-such-data"}, "No such file"),
        ({"data": {"short": (X, y[1:])}}, "short: X has 90 rows"),
        ({"data": (X, X[:, 0])}, "For regression"),
    ],
)
def test_a_mistake_is_refused_before_any_work(settings, message, tmp_path):
    with pytest.raises(svmqp.InputError, match=message):
        sweep(**{"data": (X, y), "file": tmp_path / "results.jsonl"} | settings)
    assert list(tmp_path.iterdir()) == []


def test_the_bar_counts_cells(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)  # Other tests import it.
    sweep(THREE_POINTS, parameters={"C": [1, 2]}, progress=True)
    assert "2/2" in capsys.readouterr().err
    sweep(THREE_POINTS, parameters={"C": [1, 2]})
    assert capsys.readouterr().err == ""
