"""The site builds without a warning, and leaves out no page, link or public name."""

import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest

import svmqp

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    for module in ("sphinx", "myst_nb", "furo"):
        pytest.importorskip(module, reason=f"needs {module}, from the 'docs' extra")
    folder = tmp_path_factory.mktemp("site")
    for name in ("docs", "notebooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("generated"))
    command = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "docs", "html"]
    build = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    return folder / "html"


@pytest.fixture(scope="module")
def pages(site):
    return {page: page.read_text(encoding="utf-8") for page in site.rglob("*.html")}


@pytest.fixture(scope="module")
def documented(pages):
    return set(re.findall(r'<dt [^>]*id="(svmqp[\w.]+)"', "".join(pages.values())))


def test_the_index_lists_every_page_once():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    listed = re.findall(r"^- \[.+\]\((.+)\)$", index, re.MULTILINE)
    assert sorted([*listed, "index.md"]) == sorted(page.name for page in ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("module", ["svmqp", "svmqp.plots", "svmqp.teaching", "svmqp.testing"])
def test_no_public_name_is_missing(documented, module):
    names = {f"{module}.{name}" for name in import_module(module).__all__}
    assert names
    assert names - documented == set()


@pytest.mark.parametrize(
    "name",
    [
        "CustomSolution",
        "CustomCertificate",
        "CustomComparison",
        "DualCheck",
        "MercerCheck",
        "Condition",
        "SolveInfo",
        "Explorer.certificate",
        "Classification.with_C",
        "Dual.to_qp",
    ],
)
def test_result_types_and_inherited_members_are_there(documented, name):
    assert [entry for entry in documented if entry.endswith(f".{name}")]


def test_members_that_are_marked_private_or_come_from_other_libraries_are_left_out(documented):
    assert hasattr(svmqp.Certificate, "sections")
    assert "svmqp.Certificate.to_dict" in documented
    assert documented.isdisjoint({"svmqp.Certificate.sections", "svmqp.SVC.get_params"})


def test_every_link_and_anchor_leads_somewhere(pages):
    broken = []
    for page, text in pages.items():
        for link in set(re.findall(r'(?:href|src)="([^":]+)"', text)):
            path, anchor = urldefrag(unquote(link))
            target = (page.parent / path.partition("?")[0]).resolve() if path else page
            if not target.exists() or (anchor and f'id="{anchor}"' not in pages[target]):
                broken.append((page.name, link))
    assert broken == []


def test_the_notebooks_are_pages_with_their_pictures(site, pages):
    notebooks = list(ROOT.glob("notebooks/*.ipynb"))
    assert notebooks
    for notebook in notebooks:
        page = pages[site / "generated" / "notebooks" / f"{notebook.stem}.html"]
        assert page.count("<img") >= notebook.read_text(encoding="utf-8").count('"image/png": "')


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("svmqp.Certificate", "<strong>lower, upper</strong>"),
        ("svmqp.Solution", "α − α*"),
        ("svmqp.solve", "time_limit=None"),
    ],
)
def test_docstrings_and_signatures_come_through_as_written(site, pages, page, words):
    assert words in pages[site / "generated" / "api" / f"{page}.html"]
