"""The examples in the README and the manual run as they are written."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page):
    exec("\n".join(examples(page)), {})


def test_the_readme_shows_what_its_example_prints(capsys):
    exec("\n".join(examples(PAGES[0])), {})
    assert f"```text\n{capsys.readouterr().out}```" in PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages(page):
    targets = re.findall(r"\]\(([^)#]+\.(?:md|png|ipynb))", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
