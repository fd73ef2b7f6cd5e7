"""Each model here has one fault, put in on purpose. The audit must name it, and no other."""

import numpy as np
import pytest
from programs import train, write_data
from samples import blobs, kinds
from sklearn import svm

import svmqp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = blobs(120, 4, seed=3)
TARGETS = X @ [1, -2, 0, 0.5] + np.random.default_rng(0).normal(size=120) / 2
SQUARED = {"loss": "squared_epsilon_insensitive", "dual": False, "tol": 1e-12}


@pytest.mark.parametrize(
    ("model", "meant", "causes", "words"),
    [
        (
            svm.LinearSVC(class_weight={1: 4}, tol=1e-12),
            {"class_weight": "balanced"},
            ["other_weights"],
            "1: 4",
        ),
        (svm.LinearSVR(epsilon=0.8, **SQUARED), {"epsilon": 0.1}, ["other_epsilon"], "= 0.8"),
        (
            svm.LinearSVR(epsilon=0.8, C=0.01, **SQUARED),
            {"epsilon": 0.1, "C": 1},
            ["other_C", "other_epsilon"],
            "C = 0.01 and epsilon = 0.8",
        ),
        (svm.NuSVC(nu=0.3), {"nu": 0.7}, ["other_nu"], "nu = 0.3"),
        (svm.NuSVC(nu=0.7), {"C": 100}, ["other_nu"], "nu = 0.7"),
        (svm.SVC(C=3, gamma=1), {"C": 1, "kernel": "linear"}, ["other_C", "other_gamma"], "C = 3"),
        (svm.LinearSVC(fit_intercept=False), {"intercept": "free"}, ["other_intercept"], "absent"),
        (svm.LinearSVC(C=0.01, max_iter=1), {"C": 9}, ["other_C", "early_stop"], "records C"),
    ],
)
def test_settings_that_an_estimator_records(model, meant, causes, words):
    y = TARGETS if isinstance(model, svm.LinearSVR) else Y
    audit = svmqp.audit(model.fit(X + 1, y), X + 1, y, **meant)
    assert (audit.verdict, kinds(audit)) == ("not_optimal", causes)
    assert words in audit.causes[0]


@pytest.mark.parametrize("y", [Y, np.digitize(TARGETS, [-1, 1])])
def test_a_nu_svc_whose_sample_weights_were_not_given(y):
    model = svm.NuSVC(nu=0.2).fit(X, y, sample_weight=np.random.default_rng(0).random(120))
    assert kinds(svmqp.audit(model, X, y)) == ["other_weights"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "options", "meant", "cause", "words"),
    [
        ("svm-train", "-e 1e-12 -g 3 -c 1e6", {"C": 1e6}, "float32", "cannot mend"),
        ("svm-train", "-g 3 -c 1e6", {"C": 1e6}, "early_stop", "lower tolerance"),
        ("svm-train", "-w1 1000 -g 1", {"C": 1}, "other_weights", "class weights -1: 1, 1: "),
        ("liblinear-train", "-s 2 -w1 4 -e 1e-8", {"C": 1}, "other_weights", "-1: 1, 1: 4"),
        ("liblinear-train", "-s 2 -c 0.02 -e 1e-8", {"C": 1}, "other_C", "C = 0.02"),
        ("liblinear-train", "-s 3 -w-1 .3 -e 1e-8", {"C": 1}, "other_weights", "-1: 0.3, 1: 1"),
        ("liblinear-train", "-s 11 -p 0.8 -e 1e-8", {"C": 1, "epsilon": 0}, "other_epsilon", "0.8"),
    ],
)
def test_settings_that_a_file_leaves_out(program, options, meant, cause, words, tmp_path):
    y = TARGETS if "epsilon" in meant else Y
    model = train(program, write_data(tmp_path / "data", X, y), options)
    audit = svmqp.audit(model, X, y, **meant)
    assert (audit.verdict, kinds(audit)) == ("not_optimal", [cause])
    assert words in audit.causes[0]


def test_a_rounded_rho_is_not_blamed_on_the_solver(tmp_path):
    model = train("svm-train", write_data(tmp_path / "data", X, Y), "-e 1e-12 -g 3 -c 1e6")
    rho = model.read_text().partition("rho ")[2].split()[0]
    model.write_text(model.read_text().replace(rho, repr(float(rho) + 3e-4)))
    assert kinds(svmqp.audit(model, X, Y, C=1e6)) == ["other_intercept"]


@pytest.mark.slow
@pytest.mark.parametrize("solver", [0, 1, 2, 3])
@pytest.mark.parametrize("tolerance", [0.1, 0.3, 3])
def test_an_early_stop_is_not_taken_for_another_setting(solver, tolerance, tmp_path):
    data = write_data(tmp_path / "data", X, Y)
    model = train("liblinear-train", data, f"-s {solver} -e {tolerance} -B 1")
    assert set(kinds(svmqp.audit(model, X, Y, C=1))) <= {"early_stop", "unclear"}


def test_the_reason_for_asking_for_epsilon(tmp_path):
    model = train("liblinear-train", write_data(tmp_path / "data", X, TARGETS), "-s 11")
    with pytest.raises(svmqp.InputError, match="epsilon, and has no multipliers"):
        svmqp.audit(model, X, TARGETS, C=1)


def test_stated_class_weights_are_not_inferred_away(tmp_path):
    model = train("svm-train", write_data(tmp_path / "data", X, Y))
    assert kinds(svmqp.audit(model, X, Y, class_weight={-1: 3})) == ["ignored_weights"]
