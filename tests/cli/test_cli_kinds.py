"""One class and nu-regression through every command, against scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib import image
from numpy.testing import assert_allclose
from programs import svm_predict, write_data
from samples import blobs
from sklearn.svm import NuSVR, OneClassSVM

import svmqp
from svmqp.cli.main import main

X, Y = blobs(30, 2)
NEW = 1.5 * blobs(20, 2, seed=1)[0]
TABLE = np.column_stack([X, Y])


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    def output_of(arguments, code=0):
        assert main(arguments.split()) == code
        return capfd.readouterr()

    monkeypatch.chdir(tmp_path)
    return output_of


def write(path, table, header=""):
    np.savetxt(path, table, delimiter=",", header=header, comments="")


@pytest.mark.parametrize(
    ("flag", "table", "peer", "caption"),
    [
        ("--one-class", X, OneClassSVM, "their region"),
        ("--regression", TABLE, NuSVR, "the tube"),
    ],
)
def test_every_command(flag, table, peer, caption, run):
    write("train.csv", table)
    write("reversed.csv", table[::-1])
    write("moved.csv", 2 * table)
    write("new.csv", NEW)
    problem = f"train.csv {flag} --nu 0.3 --kernel rbf --gamma 0.5"
    assert json.loads(run(f"compare {problem} --solver smo --solver osqp --json").out)["agree"]
    run(f"solve {problem} --save fit.json --plot plot.png --html page.html")
    assert image.imread("plot.png").std() > 0
    assert caption in Path("page.html").read_text()
    assert "another order" in run("verify fit.json reversed.csv").err
    run("verify fit.json moved.csv", code=1)
    peer = peer(nu=0.3, gamma=0.5, tol=1e-9).fit(X, Y)
    printed = json.loads(run("predict fit.json new.csv --json").out)
    assert_allclose(printed["predictions"], peer.predict(NEW), atol=1e-4)
    run("export fit.json model")
    new = write_data(Path("new"), NEW, np.ones(len(NEW)))
    assert_allclose(svm_predict(new, Path("model")), peer.predict(NEW), atol=1e-4)


@pytest.mark.parametrize(
    ("train", "flags", "new", "note"),
    [
        ((X, "a,b"), "", (NEW[:, ::-1], "b,a"), "outside the region"),
        ((X, "a,b"), "", (np.insert(NEW, 0, 7, axis=1), "id,a,b"), "column 1 (id)"),
        ((TABLE, "a,b,label"), "", (NEW, ""), "outside the region"),
        ((np.roll(TABLE, 1, 1), ""), "--label 1", (np.insert(NEW, 0, 7, axis=1), ""), "column 1"),
    ],
)
def test_new_rows_are_read_like_those_of_the_one_class(train, flags, new, note, run):
    write("train.csv", *train)
    write("new.csv", *new)
    run(f"solve train.csv --one-class --kernel rbf --save fit.json {flags}")
    printed, peer = run("predict fit.json new.csv --json"), OneClassSVM(gamma=0.5, tol=1e-9).fit(X)
    assert_allclose(
        json.loads(printed.out)["decision_values"], peer.decision_function(NEW), atol=1e-4
    )
    assert json.loads(printed.out)["outside"] == np.sum(peer.predict(NEW) < 0)
    assert note in printed.err


def test_a_further_column_of_numbers_is_not_guessed_to_be_labels(run):
    write("train.csv", X)
    write("wide.csv", TABLE)
    assert "Every column" in run("solve train.csv --one-class --kernel rbf --save fit.json").err
    assert "It has 3 features" in run("predict fit.json wide.csv", code=2).err
    run("predict fit.json wide.csv --label 3")


def test_a_saved_margin_problem(run, three_points):
    svmqp.save_solution(svmqp.solve(three_points.standard_form()), "fit.json")
    run("verify fit.json three-points --html page.html")
    printed = run("predict fit.json three-points")
    assert_allclose(list(map(float, printed.out.split())), [3, 3.5, 1])  # w = (1/2, 1/2)
    assert "offsets are for you to add" in printed.err
    assert "no type of model" in run("export fit.json model", code=2).err
