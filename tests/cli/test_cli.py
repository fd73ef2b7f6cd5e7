import json
import subprocess
import sys

import pytest
from matplotlib import image

from svmqp.cli.main import main


@pytest.mark.slow
def test_compare_on_an_example_ends_in_agreement():
    command = [sys.executable, "-m", "svmqp", "compare", "iris", "--standardize"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1].startswith("AGREE")


def test_json_is_the_results_dictionary_and_nothing_else(capfd):
    assert main(["solve", "three-points", "--solver", "exact", "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert (printed["verdict"], printed["objective"]) == ("optimal", "1/4")
    assert printed["solution"]["w"] == ["1/2", "1/2"]
    assert main(["compare", "three-points", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["agree"] is True


def test_heart_scale(data_folder, capfd):
    path = str(data_folder / "heart_scale")
    assert main(["compare", path, "--kernel", "RBF", "--gamma", "1/13", "--C", "1"]) == 0
    assert "100.877292" in capfd.readouterr().out.splitlines()[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("solve wine --positive class_0 --kernel poly --degree 2 --standardize", 0, "OPTIMAL"),
        ("solve breast-cancer --solver coordinate --no-refine", 1, "NOT OPTIMAL"),
        ("solve iris --C inf", 1, "not separable"),
        ("compare iris --C inf", 1, "NO SOLUTION"),
        ("solve iris --multiclass --kernel laplacian", 0, "3 classes"),
        ("compare wine --loss Crammer_Singer --standardize", 0, "AGREE"),
        ("solve diabetes --epsilon 20 --intercept penalised", 0, "outside tube"),
        ("compare moons --loss logistic", 0, "AGREE"),
        ("solve moons --nu 0.5", 0, "equivalent C"),
        ("losses moons --kernel rbf", 0, "least-squares"),
        ("losses iris --multiclass --json", 0, "one-vs-rest"),
        ("solve moons --kernel sigmoid --repair-kernel", 0, "negative eigenvalues"),
        ("solve moons --kernel sigmoid", 2, "--repair-kernel"),
        ("solve iris --one-class --kernel rbf", 0, "OneClass(150 x 4, nu=0.5"),
        ("solve moons --one-class --C 2", 2, "--C does not apply to a OneClass"),
        ("solve moons --one-class --regression", 2, "--regression does not apply to a OneClass"),
        ("solve diabetes --nu 0.5 --epsilon 1", 2, "--epsilon does not apply to a NuRegression"),
        ("solve moons --nu 0.5 --C 2", 2, "--C does not apply"),
        ("solve iris --multiclass --nu 0.5", 2, "--nu does not apply to a Multiclass"),
        ("solve iris --multiclass --regression", 2, "--multiclass does not apply to a Regression"),
        ("solve iris --loss crammer-singer --positive setosa", 2, "--positive does not apply"),
        ("solve breast-cancer --nu 0.9", 2, "0.745"),
        ("solve iris --regression", 2, "column of numbers"),
        ("solve diabetes --regression --class-weight balanced", 2, "does not apply"),
        ("solve iris --class-weight setosa=2", 2, "names 'setosa'"),
        ("solve iris --class-weight 3", 2, "such as yes=2"),
        ("losses iris --multiclass --class-weight balanced", 0, "one-vs-rest"),
        ("solve digits", 2, "--multiclass"),
        ("losses diabetes --regression", 2, "needs a Classification"),
        ("solve missing.csv", 2, "No such file"),
        ("solve iris --C 0", 2, "C must be positive"),
        ("solve iris --C much", 2, "not a real number"),
        ("solve iris --gamma 1", 2, "does not apply"),
        ("solve iris --solver smo --formulation hinge-loss", 2, "cannot take"),
        ("solve iris --plot nowhere/plot.png", 2, "no folder"),
        ("solve moons --kernel rbf --tol 1e-17", 3, "UNDECIDED"),
        ("compare breast-cancer --time-limit 1e-6", 3, "UNDECIDED"),
    ],
)
def test_exit_codes(arguments, code, words, capfd):
    assert main(arguments.split()) == code
    assert words in "".join(capfd.readouterr())


def test_three_classes_point_at_the_option(tmp_path, capfd):
    (tmp_path / "data.csv").write_text("1,a\n2,b\n3,c\n")
    assert main(["solve", str(tmp_path / "data.csv")]) == 2
    assert "--positive" in capfd.readouterr().err


@pytest.mark.parametrize("arguments", ["solve moons --kernel rbf", "compare wine --standardize"])
def test_a_plot_is_saved(arguments, tmp_path):
    assert main([*arguments.split(), "--plot", str(tmp_path / "plot.png")]) == 0
    assert image.imread(tmp_path / "plot.png").std() > 0


@pytest.mark.parametrize("command", ["solve", "compare", "path"])
def test_class_weights(command, tmp_path, capfd):
    # Both alphas stop at the lesser cost, 1/4. So w = 1/2, and the dual is 1/2 - 1/8.
    (tmp_path / "data").write_text("-1 1:-1\n+1 1:1\n")
    assert main([command, str(tmp_path / "data"), "--class-weight", "-1=1/4,+1=3"]) == 0
    # The path bends where C/4 reaches the hard margin's alpha of 1/2.
    assert ("2" if command == "path" else "0.375") in capfd.readouterr().out.split()


def test_a_mistyped_flag_shows_the_commands_usage(capfd):
    with pytest.raises(SystemExit, match="2"):
        main(["solve", "iris", "-c", "1"])
    assert capfd.readouterr().err.startswith("usage: svmqp solve")
