"""A custom model's solution, saved and verified again."""

import json
from pathlib import Path

import numpy as np
import pytest
from custom_models import EXAMPLES, custom, data, typed_out
from samples import solved_by_clarabel

import svmqp
from svmqp.cli.main import main

X, y = data()


def reloaded(solution, folder, change=lambda content: None):
    svmqp.save_solution(solution, path := folder / "fit.json")
    change(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content))
    return svmqp.load_solution(path)


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_comes_back_whole_and_a_spoilt_file_does_not_pass(name, tmp_path):
    solution = svmqp.solve(custom(name, X, y))
    again = reloaded(solution, tmp_path)
    assert (again.status, svmqp.verify(again).verdict) == ("optimal", "optimal")
    expected = solved_by_clarabel(typed_out(name, X, y), 1e-8).value
    assert again.objective == pytest.approx(expected, rel=1e-6)
    for part in ("values", "multipliers", "info"):
        assert again.to_dict()[part] == solution.to_dict()[part]
    assert list(again.predict(-X)) == list(np.sign(-X @ solution.w + solution.b))
    assert reloaded(again, tmp_path).status == "optimal"

    def spoil(content):
        content["answer"]["values"]["w"][0] *= 1.05

    spoilt = reloaded(solution, tmp_path, spoil)
    assert (spoilt.status, svmqp.verify(spoilt).verdict) == ("unchecked", "not_optimal")


@pytest.mark.parametrize("name", ["fair", "l1", "robust"])
def test_anyones_answer_keeps_its_verdict(name, tmp_path):
    model = custom(name, X, y)
    best = svmqp.solve(model)
    for factor, verdict in ((1, "optimal"), (2, "not_optimal")):
        answer = model.answer(w=factor * best.w, b=best.b)
        before, after = svmqp.verify(answer), svmqp.verify(reloaded(answer, tmp_path))
        assert (before.verdict, after.verdict) == (verdict, verdict)
        assert after.primal == pytest.approx(before.primal, rel=1e-7)
    wrong = model.answer({"margin": 2 * best.multipliers["margin"]}, **best.values)
    assert svmqp.verify(reloaded(wrong, tmp_path)).verdict == "not_optimal"


@pytest.mark.parametrize("kernel", [svmqp.RBF(gamma=0.5), svmqp.Polynomial(2)], ids=repr)
def test_a_kernel_model_and_its_dual(kernel, tmp_path):
    problem = svmqp.Multiclass(X, np.arange(70) % 3, kernel=kernel)
    model, built_in = svmqp.Custom(problem), svmqp.solve(problem)
    dual, primal = (reloaded(svmqp.solve(one), tmp_path) for one in (model.dual(), model))
    assert (dual.status, primal.status) == ("optimal", "optimal")
    assert (dual.objective, primal.objective) == pytest.approx([built_in.objective] * 2, rel=1e-8)
    assert list(primal.predict(X / 2)) == list(built_in.predict(X / 2))


def test_a_file_of_the_first_version_opens():
    """With w₂ ≤ 0 and the penalty ½‖w‖² + ‖w‖₁/4, the three points have w = (1, 0) and b = −2."""
    solution = svmqp.load_solution(Path(__file__).parents[1] / "files/saved/custom-version-1.json")
    assert [*solution.w, solution.b, solution.objective] == pytest.approx([1, 0, -2, 0.75])
    assert (solution.status, svmqp.verify(solution).verdict) == ("optimal", "optimal")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: c["model"]["program"]["P"]["values"].__setitem__(0, -1), "semidefinite"),
        (lambda c: c["model"]["program"]["cones"].pop(), "one cone"),
        (lambda c: c["answer"]["values"].pop("b"), "value for each"),
        (lambda c: c["model"].pop("G"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(change, words, tmp_path):
    with pytest.raises(svmqp.InputError, match=words):
        reloaded(svmqp.solve(custom("sign", X, y)), tmp_path, change)


def test_the_command_line_says_how_to_check_one(tmp_path, capsys):
    svmqp.save_solution(svmqp.solve(custom("sign", X, y)), tmp_path / "fit.json")
    assert main(["verify", str(tmp_path / "fit.json")]) == 2
    assert "load_solution" in capsys.readouterr().err
