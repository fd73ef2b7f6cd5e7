"""The notebooks run from top to bottom, and are stored so that they read well unopened."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_the_manual_lists_every_notebook():
    page = (ROOT / "docs" / "notebooks.md").read_text(encoding="utf-8")
    assert re.findall(r"\.\./notebooks/([^)]+)", page) == [path.name for path in NOTEBOOKS] != []


@pytest.mark.slow
@each_notebook
def test_it_runs_and_draws_what_is_stored(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    stored, fresh = nbformat.read(path, 4), nbformat.read(path, 4)
    NotebookClient(fresh, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures(fresh) == pictures(stored) > 0
    assert "ConvergenceWarning" not in json.dumps(outputs(fresh))


@each_notebook
def test_it_is_stored_after_one_clean_run(path):
    notebook = nbformat.read(path, 4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    # Warnings and tracebacks would also hold the paths of whoever ran it.
    kinds = {output.get("name", output.output_type) for output in outputs(notebook)}
    assert not kinds & {"stderr", "error"}
    assert "%|" not in json.dumps(outputs(notebook)), "a progress bar"
