import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import dual_optimum, gram

import svmqp
from svmqp.solvers import dispatch

X = [[3.5, 3], [4, -3.25], [1, 1000]]
CLEAN = "a,b,label\n3.5,3,yes\n4,-3.25,yes\n1,1000,no\n"

TABLES = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Export of 3 May 2021\n\n" + CLEAN,
    "padded title": "My data,,\n,,\n" + CLEAN + ",,\n",
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "stray case and spaces": 'a, b, Label\n3.5, 3, yes\n"4", -3.25, YES \n1, 1e3, no\n',
    "a label with a full stop": CLEAN.replace("-3.25,yes", "-3.25,yes."),
    "a label in wide letters": CLEAN.replace("-3.25,yes", "-3.25,\uff59\uff45\uff53"),
    "label first": "class,a,b\nyes,3.5,3\nyes,4,-3.25\nno,1,1000\n",
    "R's write.table": '"a" "b" "label"\n"1" 3.5 3 "yes"\n"2" 4 -3.25 "yes"\n"3" 1 1000 "no"\n',
    "R's own row names": "a,b,label\nMr.A,3.5,3,yes\nMr.B,4,-3.25,yes\nMs.C,1,1000,no\n",
    "R with trailing commas": "a,b,label,\n1,3.5,3,yes,\n2,4,-3.25,yes,\n3,1,1000,no,\n",
    "a title one word short": "My data\n3.5 3 yes\n4e0 -3.25 yes\n1 1000 no\n",
    "pandas index": ",a,b,label\n0,3.5,3,yes\n1,4,-3.25,yes\n2,1,1000,no\n",
}
LIBSVM = {
    "clean": "+1 1:3.5 2:3\n+1 1:4 2:-3.25\n-1 1:1 2:1000\n",
    "comments": "# data\n1 1:3.5 2:3 # first\n\n1.0\t1:4\t2:-3.25 \r\n-1 2:1e3 1:1",
    "index 0 and qid": "1 qid:1 0:3.5 1:3\n1 qid:1 0:4 1:-3.25\n-1 qid:2 0:1 1:1000\n",
}
REFUSED = {
    r"Line 3, column 2 \(b\): the cell is empty": CLEAN.replace("-3.25", ""),
    r"Line 3, column 1 \(a\): 'NaN'": CLEAN.replace("4", "NaN"),
    r"Line 4, column 2 \(b\): 'many' is not a number": CLEAN.replace("1000", "many"),
    "Line 4, column 3 .*label is missing": CLEAN.replace("no", ""),
    "Line 3 has 4 cells": CLEAN.replace("-3.25", "-3,25"),
    "decimals or thousands": CLEAN.replace("1000", '"1,000"'),
    "could be in any of": CLEAN.replace("a,b", "a,class"),
    "no rows": "\n",
    "Line 2: expected index:value": "1 1:3\n-1 1:x\n",
    "Line 2, column 1: nan": "1 1:3\n-1 1:nan\n",
    "Line 1: the index 1 appears twice": "1 1:3 1:4\n-1 1:2\n",
    "the index 99999999999": "1 99999999999:3\n-1 1:2\n",
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "data").write_bytes(text.encode())
        return svmqp.load_data(tmp_path / "data", **options)

    return write_and_load


@pytest.mark.parametrize("name", TABLES)
def test_a_table_as_people_save_it(load, name):
    data = load(TABLES[name])
    assert_array_equal(data.X, X)
    assert list(data.y) == ["yes", "yes", "no"]


@pytest.mark.parametrize("name", LIBSVM)
def test_libsvm_data_as_people_save_them(load, name):
    data = load(LIBSVM[name])
    assert_array_equal(data.X, X)
    assert list(data.y) == [1, 1, -1]


@pytest.mark.parametrize("words", REFUSED)
def test_a_faulty_file_is_refused_with_its_place(load, words):
    with pytest.raises(svmqp.InputError, match=words):
        load(REFUSED[words])


@pytest.mark.parametrize(
    ("text", "option", "first_row"),
    [
        ('a,label\n"1,234",yes\n5,no\n', {"decimal": "."}, [1234]),
        ('a,label\n"1,234",yes\n5,no\n', {"decimal": ","}, [1.234]),
        ("u kind\n7 2 a\n3 4 b\n", {"header": True}, [2]),
        ("My data\n7 2 a\n3 4 b\n", {"header": False}, [7, 2]),
        ("2020,2021,kind\n" + "1,2,a\n3,4,b\n" * 6, {"header": True}, [1, 2]),
        ("2020,2021,kind\n" + "1,2,a\n3,4,b\n" * 6, {"header": False}, [2020, 2021]),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(load, text, option, first_row):
    with pytest.raises(svmqp.InputError, match=f"--{next(iter(option))}"):
        load(text)
    assert list(load(text, **option).X[0]) == first_row


def test_a_stated_delimiter_is_obeyed(load):
    assert_array_equal(load("1,2,a;b\n3,4,c;d\n", delimiter=",").X, [[1, 2], [3, 4]])
    assert_array_equal(load("1,2;5\n3,4;6\n", delimiter=";").X, [[1.2], [3.4]])


def test_svmlight_costs_are_sample_weights(load):
    assert list(load("1 cost:2.5 1:3\n-1 1:2\n").sample_weight) == [2.5, 1]


def test_what_is_skipped_is_noted(load):
    assert load(TABLES["title"]).notes == ("Line 1 was skipped as a title.",)
    assert "row names" in load(TABLES["pandas index"]).notes[0]


def test_gzip_and_other_encodings(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_array_equal(svmqp.load_data(tmp_path / "data.csv.gz").X, X)
    (tmp_path / "wide.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(svmqp.InputError, match="not UTF-8"):
        svmqp.load_data(tmp_path / "wide.csv")


def test_label_and_positive(load):
    text = "Kind,u,v\ncat,1,5\ndog,2,5\nowl,6,5\n"
    for label in ("kind", 1, "1", -3):
        assert list(load(text, label=label, positive="Cat,owl").y) == [1, -1, 1]
    with pytest.raises(svmqp.InputError, match="no class 'fox'"):
        load(text, label=1, positive="fox")
    standardized = load(text, label=1, standardize=True).X
    assert_allclose(standardized * (14 / 3) ** 0.5, [[-2, 0], [-1, 0], [3, 0]])


@pytest.mark.parametrize(
    ("text", "options", "features", "note"),
    [
        ("1,2,0\n3,4,1\n", {}, [[1, 2, 0], [3, 4, 1]], "Every column is a feature, 3 in all"),
        ("y,x\n1,2\n3,4\n", {}, [[1, 2], [3, 4]], "Every column"),
        ("height\n1.5\n3\n", {"header": True}, [[1.5], [3]], "Every column"),
        ("1,2,0\n3,4,1\n", {"label": 3}, [[1, 2], [3, 4]], "column 3, which is not a feature"),
        ("a,Class,b\n1,0,2\n3,1,4\n", {}, [[1, 2], [3, 4]], "column 2 (Class), which is not"),
        (",a,kind,b\nr,1,cat,2\ns,3,dog,4\n", {}, [[1, 2], [3, 4]], "column 3 (kind), which"),
    ],
)
def test_where_labels_are_optional_only_plain_ones_are_left_out(
    text, options, features, note, load
):
    data = load(text, needs_labels=False, **options)
    assert_array_equal(data.X, features)
    assert note in data.notes[-1]


@pytest.mark.parametrize(
    "text", ["1,2\n3,four\n5,6\n", "1,$2\n3,$4\n", "1,a,b\n2,c,d\n", "a,b\n1,\n2,\n"]
)
def test_a_spoilt_feature_is_not_taken_for_optional_labels(text, load):
    with pytest.raises(svmqp.InputError, match=r"is not a number|cell is empty"):
        load(text, needs_labels=False)


LONG_BODY = "a,b,label\n" + "1.5,2,yes\n3,4,no\n" * 2000


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,2,yes,4", "Line 4002 has 4 cells"),
        ("1,yes", "Line 4002 has 2 cells"),
        ("1,,yes", r"Line 4002, column 2 \(b\): the cell is empty"),
        ("1,inf,yes", r"Line 4002, column 2 \(b\): 'inf'"),
        ("True,2,yes", r"Line 4002, column 1 \(a\): 'True'"),
        ("1,2\0,yes", "not UTF-8 text"),
    ],
)
def test_a_fault_far_down_a_table_is_found(load, row, words):
    with pytest.raises(svmqp.InputError, match=words):
        load(f"{LONG_BODY}{row}\n1,2,no\n")


@pytest.mark.parametrize("row", ["", ",,", "# a remark", "# a, longer, remark, here", "  "])
def test_a_row_without_data_far_down_a_table_is_skipped(load, row):
    data = load(f"{LONG_BODY}{row}\n7,8,no\n")
    assert (data.X.shape, list(data.X[-1]), data.y[-1]) == ((4001, 2), [7, 8], "no")


def test_every_float_is_read_to_the_last_bit(load):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-30, 30, size=3000)
    text = "".join(f"{value!r},{at % 2}\n" for at, value in enumerate(values.tolist()))
    assert_array_equal(load(text).X[:, 0], values)


def test_labels_that_pandas_would_convert_stay_as_written(load):
    assert list(load("1,2,TRUE\n3,4,None\n").y) == ["TRUE", "None"]


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.5)])
def test_empty_columns_never_reach_a_solver(load, kernel, monkeypatch):
    text = "1 1:3 {0}:3\n1 1:4 {0}:3\n-1 1:1 {0}:1\n-1 1:0.5\n"
    narrow, wide = (load(text.format(index)) for index in (2, 50_000_000))
    assert (wide.X.shape, wide.X.nnz) == ((4, 50_000_000), 7)
    expected = dual_optimum(gram(kernel, narrow.X), np.array([1, 1, -1, -1]), np.ones(4))
    widths, run = [], dispatch.run

    def watched(solver):
        points = solver.form.points
        widths.append(points.n_features if points.is_linear else points.used[0].shape[1])
        return run(solver)

    monkeypatch.setattr(dispatch, "run", watched)
    solution = svmqp.solve(svmqp.Classification(wide.X, wide.y, kernel=kernel))
    assert (widths, svmqp.verify(solution).verdict) == ([2], "optimal")
    assert solution.objective == pytest.approx(expected)
    assert_array_equal(solution.predict(wide.X), wide.y)
