"""A sweep's plots, and its table in a spreadsheet."""

import csv

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import svmqp
from svmqp.plots import accuracy_against_time, performance_profile
from svmqp.studies.sweeps.export import export_csv

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"]
ODD_NAME = r"_$\undefined$"


def read_cells(path):
    """Quoted cells come back as text, and the others as numbers."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_stays_text_and_numbers_stay_numbers(dtype, tmp_path):
    texts = [*FORMULAS, 'é;=1,"a"', None]
    frame = pd.DataFrame({"=name": pd.Series(texts, dtype=dtype), "value": -0.1 - 0.2})
    frame["count"] = pd.array([-3] * 8 + [None], dtype="Int64")
    frame["mixed"] = [-2, "-2"] * 4 + [-2]
    before = frame.copy()
    export_csv(frame, tmp_path / "table.csv")
    header, *rows = read_cells(tmp_path / "table.csv")
    assert header == ["'=name", "value", "count", "mixed"]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in FORMULAS), 'é;=1,"a"', ""]
    assert [row[1:] for row in rows[:2]] == [[-0.1 - 0.2, -3, -2], [-0.1 - 0.2, -3, "'-2"]]
    assert frame.equals(before)


def test_names_in_a_pivot_table_stay_text(tmp_path):
    frame = svmqp.sweep({"=a": "three-points"}, formulations={"@b": "dual"}, workers=0)
    pivot = frame.pivot_table(["objective"], ["data", "C"], "formulation")
    export_csv(pivot.rename_axis(index={"data": "+c"}), tmp_path / "pivot.csv")
    cells = [cell for row in read_cells(tmp_path / "pivot.csv") for cell in row]
    assert {"'=a", "'@b", "'+c"} <= set(cells)
    assert cells[-2:] == pytest.approx([1, 1 / 4])


def test_export_spares_the_results_file(tmp_path):
    file = tmp_path / "results.jsonl"
    frame = svmqp.sweep("three-points", workers=0, file=file)
    before = file.read_bytes()
    with pytest.raises(svmqp.InputError, match="left alone"):
        export_csv(frame, file)
    assert file.read_bytes() == before


@pytest.fixture
def frame():
    """The quickest time on the third problem is not certified, and nobody solves the fourth."""
    return pd.DataFrame(
        {
            "data": "data",
            "formulation": "dual",
            "solver": [ODD_NAME] * 4 + ["other"] * 4,
            "C": [1, 1, 2, 2] * 2,
            "fold": [0, 1] * 4,
            "seconds": [1, 8, 0.5, np.nan, 2, 2, 5, 7],
            "verdict": [*["optimal"] * 2, "undecided", None, *["optimal"] * 3, "not_optimal"],
            "test_accuracy": [0.5, 1, 1, np.nan, 0.25, 0.75, 0.5, 1],
            "gap": [0, 0, 1, np.nan, 1e-8, 3e-8, 0, 1],
        }
    )


def new_axes():
    return Figure(figsize=(9, 5), layout="constrained").add_subplot()


def test_the_profile_counts_only_certified_cells(frame):
    first, second = performance_profile(frame, ax=new_axes()).lines
    assert first.get_xydata()[:-1].tolist() == [[1, 1 / 4], [4, 2 / 4]]
    assert second.get_xydata()[:-1].tolist() == [[1, 2 / 4], [2, 3 / 4]]
    assert (first.get_ydata()[-1], second.get_ydata()[-1]) == (2 / 4, 3 / 4)
    assert first.get_marker() != second.get_marker()
    assert first.get_linestyle() != second.get_linestyle()


def test_accuracy_is_the_mean_over_whole_sets_of_folds(frame):
    lines = accuracy_against_time(frame, ax=new_axes()).lines
    points = [line.get_xydata().tolist() for line in lines]
    assert points == [[[4.5, 0.75]], [], [[2, 0.5]], [[6, 0.75]]]
    assert lines[3].get_markerfacecolor() == "none"
    ax = accuracy_against_time(frame.drop(columns="test_accuracy"), ax=new_axes())
    assert ax.get_yscale() == "log"
    assert ax.lines[2].get_ydata().tolist() == pytest.approx([2e-8])


@pytest.mark.parametrize("longest", [0.0101, 0.03, 0.3, 5, 1e4])
def test_the_labels_of_time_stay_apart(frame, longest):
    frame["seconds"] = np.geomspace(0.01, longest, len(frame))
    ax = accuracy_against_time(frame.assign(data=frame.index.astype(str)), ax=new_axes())
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    labels = [one for one in ax.get_xticklabels(which="both") if one.get_text()]
    boxes = [one.get_window_extent() for one in labels if low <= one.get_position()[0] <= high]
    assert len(boxes) >= 2
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("plot", [performance_profile, accuracy_against_time])
def test_the_legend_shows_names_as_they_are_beside_the_data(plot, frame):
    ax = new_axes()
    assert plot(frame, ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_texts()[0].get_text().startswith(ODD_NAME)
    assert ax.get_legend().get_window_extent().x0 >= ax.get_window_extent().x1


@pytest.mark.parametrize("plot", [performance_profile, accuracy_against_time])
def test_a_table_that_cannot_be_plotted_is_refused(plot, frame):
    for table in (frame[:0], frame.drop(columns="verdict"), "results.jsonl"):
        with pytest.raises(svmqp.InputError, match="table"):
            plot(table)


def test_the_profile_refuses_rows_that_it_cannot_tell_apart(frame):
    with pytest.raises(svmqp.InputError, match="same problem and method"):
        performance_profile(frame.drop(columns="fold"))
