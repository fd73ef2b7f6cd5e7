"""Saved solutions, and the commands that start from one."""

import json
from fractions import Fraction
from pathlib import Path

import family
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import write_data
from samples import blobs
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmqp
from svmqp.cli.main import main

VERSION_1 = Path(__file__).parent / "saved" / "version-1.json"
X, Y = blobs(50, 3, seed=2)


def reloaded(solution, path):
    svmqp.save_solution(solution, path)
    again = svmqp.load_solution(path)
    assert again.to_dict() == solution.to_dict()
    assert (again.given, again.is_exact) == (solution.given, solution.is_exact)
    assert_array_equal(again.problem.costs, solution.problem.costs)
    return again


@pytest.mark.parametrize("kind", family.KINDS)
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(sigma=2) + 3 * svmqp.Polynomial(2)])
def test_every_problem_comes_back_bit_for_bit(kind, kernel, tmp_path):
    points, values = family.noisy()
    weights = np.arange(36) % 3 / 7
    solution = svmqp.solve(family.make(kind, points, values, kernel=kernel, sample_weight=weights))
    again = reloaded(solution, tmp_path / "fit.json.gz")
    assert_array_equal(again.decision_function(-points), solution.decision_function(-points))


@pytest.mark.parametrize(
    ("points", "labels", "settings"),
    [
        (sparse.csr_matrix(X * (X > 0)), Y, {"class_weight": {1: 3}}),
        (X + 9 * Y[:, None], np.where(Y > 0, "sí", 'n"o\n'), {"C": np.inf}),
        (rbf_kernel(X), Y > 0, {"kernel": svmqp.Precomputed()}),
        (X, Y / 2, {"intercept": "penalised", "intercept_scaling": 4}),
        (["abab", "baba", "cdcd", "dcac"], [0, 0, 1, 1], {"kernel": svmqp.Spectrum(2)}),
        (
            [{"a": ["b"], "b": ["a"]}, ({0: [1, 2], 1: [0], 2: [0]}, {0: "C", 1: "H", 2: "H"})],
            [0, 1],
            {"kernel": svmqp.WeisfeilerLehman(2)},
        ),
    ],
)
def test_every_kind_of_data_comes_back(points, labels, settings, tmp_path):
    solution = svmqp.solve(svmqp.Classification(points, labels, **settings))
    again = reloaded(solution, tmp_path / "fit.json")
    assert again.predict(points).tolist() == solution.predict(points).tolist()
    assert_array_equal(again.decision_function(points), solution.decision_function(points))


def test_fractions_stay_exact(tmp_path):
    problem = svmqp.Classification(
        [["1/3"], ["-1/3"]], [1, -1], C="100/3", sample_weight=["1/3", 1]
    )
    again = reloaded(svmqp.solve(problem, solver="exact"), tmp_path / "fit.json")
    assert (again.w[0], again.objective) == (3, Fraction(9, 2))
    assert svmqp.verify(again).verdict == "optimal"


def test_version_1_still_opens():
    solution = svmqp.load_solution(VERSION_1)
    assert (solution.status, solution.problem.classes.tolist()) == ("optimal", ["no", "yes"])
    assert_allclose([*solution.w, solution.b, *solution.alpha], [0.5, 0.5, -2, 0.25, 0, 0.25])


@pytest.mark.parametrize("tol", [1e-9, None, 1, 1e9])
def test_a_files_word_is_not_taken_for_optimal(tol, tmp_path, capfd):
    document = json.loads(VERSION_1.read_text())
    document["answer"]["b"], document["info"]["tol"] = [2], tol
    (path := tmp_path / "fit.json").write_text(json.dumps(document))
    assert svmqp.load_solution(path).status == "unchecked"
    assert main(["verify", str(path)]) == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 99', "version 99"),
        ('"svmqp-solution"', '"other"', "not a saved solution"),
        ('"answer"', '"reply"', "damaged"),
        ('"linear"', '"os.system"', "damaged"),
        ("}", "", "cut short"),
    ],
)
def test_a_damaged_file_is_refused(old, new, words, tmp_path):
    (tmp_path / "fit.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(svmqp.InputError, match=words):
        svmqp.load_solution(tmp_path / "fit.json")


def test_a_failed_write_leaves_the_earlier_file(three_points, tmp_path, monkeypatch):
    def fail(_descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "fit.json").write_text("earlier")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(svmqp.InputError, match="No space"):
        svmqp.save_solution(svmqp.solve(three_points), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    def run(text):
        capfd.readouterr()
        return main(text.split()), *capfd.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def write_table(name, header, *columns):
    rows = [header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]
    Path(name).write_text("\n".join(rows))


def test_new_rows_get_the_training_scaling_and_columns(command):
    labels, new = np.where(Y > 0, "yes", "no"), 40 * X[::-1] + 3
    write_table("train.csv", "class,a,b,c", labels, *(50 * X.T))
    write_table("new.csv", "C,a,b", *new.T[[2, 0, 1]])
    write_table("test.csv", "a,b,c,class", *new.T, np.char.upper(labels))
    assert command("solve train.csv --standardize --kernel rbf --save fit.json")[0] == 0
    peer = make_pipeline(StandardScaler(), SVC(gamma=1 / 3, tol=1e-8)).fit(50 * X, labels)
    assert command("predict fit.json new.csv")[1].split() == peer.predict(new).tolist()
    printed = json.loads(command("predict fit.json test.csv --json")[1])
    assert printed["accuracy"] == peer.score(new, labels)
    assert_allclose(printed["decision_values"], peer.decision_function(new), atol=1e-5)
    codes = [command(f"verify fit.json {data}")[0] for data in ("", "train.csv", "test.csv")]
    assert codes == [0, 0, 1]
    assert "no labels" in command("verify fit.json new.csv")[2]
    assert "--standardize" in command("export fit.json model")[2]
    assert "would be overwritten" in command("solve train.csv --save train.csv")[2]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("used", [[0, 1, 1, 0, 0], [0, 1, 1, 1, 1], [1, 1, 1, 1, 0]])
def test_a_libsvm_test_file_of_another_width_or_base(kernel, used, command):
    train, test = np.pad(X, [(0, 0), (1, 1)]), blobs(50, 5)[0] * used
    write_data(Path("train"), train, Y, first_index=0)
    write_data(Path("test"), test, Y, first_index=0)
    command(f"solve train --kernel {kernel} --save fit.json")
    values = json.loads(command("predict fit.json test --json")[1])["decision_values"]
    peer = SVC(kernel=kernel, gamma=1 / 3, tol=1e-8).fit(train, Y)
    assert_allclose(values, peer.decision_function(test), atol=1e-4)
    first, second = svmqp.load_train_test("train", "test")
    kept = slice(1 - used[0], 4 + used[4])
    assert_array_equal(np.vstack([first.X, second.X]), np.vstack([train, test])[:, kept])


def test_a_precomputed_kernel_with_serial_numbers(command):
    K, order = rbf_kernel(X), np.random.default_rng(0).permutation(50)
    write_data(Path("train"), np.column_stack([order + 1, K[order]]), Y[order], first_index=0)
    write_data(Path("test"), np.column_stack([Y, rbf_kernel(-X, X)]), Y, first_index=0)
    assert command("solve train --kernel precomputed --save fit.json")[0] == 0
    assert command("verify fit.json train")[0] == 0
    values = json.loads(command("predict fit.json test --json")[1])["decision_values"]
    assert_allclose(values, SVC(gamma=1 / 3, tol=1e-8).fit(X, Y).decision_function(-X), atol=1e-5)


def test_a_command_replaces_its_own_kind_of_file(command):
    Path("model").touch()
    for text in 2 * ("solve three-points --save fit.json.gz", "export fit.json.gz model"):
        assert command(text)[0] == 0


@pytest.mark.parametrize("kind", ["", "--multiclass", "--regression", "--standardize"])
def test_the_same_rows_in_another_order(kind, command):
    points, labels = np.vstack([X, X[:9]]), np.append(Y, Y[:9])
    write_data(Path("train"), points, labels)
    write_data(Path("reversed"), points[::-1], labels[::-1])
    write_data(Path("other"), np.vstack([X, -X[:9]]), labels)
    command(f"solve train {kind} --save fit.json")
    assert "order" not in command("verify fit.json train")[2]
    code, _, notes = command("verify fit.json reversed")
    assert (code, "in another order" in notes) == (0, True)
    assert "9 of these 59 rows" in command("verify fit.json other")[2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("verify fit.json renamed", "Its labels are 0, 2, and the solution's are -1, 1"),
        ("verify model train", "svmqp audit model"),
        ("verify train fit.json", "Swap the arguments"),
        ("export train fit.json", "Swap the arguments"),
        ("audit train model", "model is a LIBSVM model, so it comes first"),
        ("solve model", "not data"),
    ],
)
def test_files_that_do_not_go_together(text, words, command):
    write_data(Path("train"), X, Y)
    write_data(Path("renamed"), X, Y + 1)
    command("solve train --save fit.json")
    command("export fit.json model")
    code, _, message = command(text)
    assert (code, words in message) == (2, True)
