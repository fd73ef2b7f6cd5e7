"""A sweep over the user's own parameters, and `load_sweep`."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from custom_models import TAU, C, data, typed_out
from matplotlib import pyplot
from samples import solved_by_clarabel

import svmqp

X, y = data()


def pinball(problem, tau, note=None):
    model = svmqp.Custom(problem)
    model.loss = problem.costs @ cp.maximum(1 - model.margins, tau * (model.margins - 1))
    return model


def swept(parameters, **settings):
    settings = {"formulations": ["dual", pinball], "workers": 0} | settings
    return svmqp.sweep((X, y), parameters={"C": C} | parameters, **settings)


def test_a_parameter_reaches_the_function_and_becomes_a_column(tmp_path):
    frame = swept({"tau": np.array([0, TAU])}, file=tmp_path / "rows.jsonl")
    values = [solved_by_clarabel(typed_out(name, X, y)).value for name in ("", "", "pinball")]
    assert list(frame.objective) == pytest.approx(values, rel=1e-6)
    assert list(frame.tau.fillna(-1)) == [-1, 0, TAU]
    wider = swept({"tau": [0.0, TAU, 1.0]}, file=tmp_path / "rows.jsonl")
    pd.testing.assert_frame_equal(wider[:3], frame)  # The same seconds show that none ran again.
    pd.testing.assert_frame_equal(svmqp.load_sweep(tmp_path / "rows.jsonl"), wider)
    ax = svmqp.plots.accuracy_against_time(wider)
    assert [len(line.get_xdata()) for line in ax.lines[::2]] == [1, 3]
    svmqp.plots.performance_profile(wider)
    pyplot.close("all")


def test_values_of_any_kind_get_labels_that_tell_them_apart():
    notes = ["plain", np.inf, None, np.zeros(2000), np.eye(1, 2000, 999)[0], len]
    frame = swept({"tau": 0, "note": notes}, formulations=pinball)
    assert list(frame.note[:3]) == ["plain", np.inf, None]
    assert (frame.note[4], frame.note[5]) == (f"{frame.note[3]} #2", "len")


@pytest.mark.parametrize(
    ("parameters", "formulation", "words"),
    [({"tao": 1}, pinball, "no parameter 'tao'"), ({"gamma": 1}, lambda p, gamma: p, "own column")],
)
def test_a_name_that_cannot_serve_is_refused(parameters, formulation, words):
    with pytest.raises(svmqp.InputError, match=words):
        swept(parameters, formulations={"mine": formulation})


def test_a_custom_model_that_is_not_certified_has_no_scores():
    def impossible(problem, most):
        model = svmqp.Custom(problem)
        model.constraints["bound"] = cp.abs(model.w) <= most
        return model

    frame = swept({"most": [1, -1]}, formulations=impossible, folds=2)
    assert list(frame.verdict == "optimal") == [True, True, False, False]
    assert list(frame.test_accuracy.notna()) == [True, True, False, False]


def test_load_sweep_leaves_the_file_alone(tmp_path):
    frame = swept({"C": [1, 2]}, formulations="dual", file=(path := tmp_path / "rows.jsonl"))
    path.write_bytes(torn := path.read_bytes() + b'{"cell": "ab')
    pd.testing.assert_frame_equal(svmqp.load_sweep(path), frame)
    assert path.read_bytes() == torn
    path.write_bytes(torn.replace(b'"C": 2.0', b'"C": 3.0'))
    with pytest.warns(UserWarning, match="damaged"):
        assert list(svmqp.load_sweep(path).C) == [1]
    path.write_text("a,b\n")
    for wrong, words in ((path, "not a sweep's"), (tmp_path / "none.jsonl", "cannot be read")):
        with pytest.raises(svmqp.InputError, match=words):
            svmqp.load_sweep(wrong)
