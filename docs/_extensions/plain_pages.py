"""Make a site of pages that were written to be read on a code host."""

import re
from pathlib import Path

from sphinx.application import Sphinx


def copy_notebooks(app: Sphinx) -> None:
    """Sphinx reads only its own folder, so the notebooks are copied in and their links follow."""
    copies = Path(app.srcdir, "generated", "notebooks")
    copies.mkdir(parents=True)
    for notebook in Path(app.srcdir).parent.glob("notebooks/*.ipynb"):
        text = notebook.read_text(encoding="utf-8").replace("](../docs/", "](../../")
        (copies / notebook.name).write_text(text, encoding="utf-8")


def _toctree(caption: str, text: str, pattern: str) -> str:
    pages = dict.fromkeys(re.findall(rf"\]\(({pattern})\)", text))
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    """The links in the index and in the list of notebooks become the sidebar."""
    source[0] = text = source[0].replace("](../notebooks/", "](generated/notebooks/")
    if page == "notebooks":
        source[0] += _toctree("", text, r"[^)]+\.ipynb")
    elif page == "index":
        for group in text.split("\n## ")[1:]:
            source[0] += _toctree(group.partition("\n")[0], group, r"[\w-]+\.md")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", copy_notebooks)
    app.connect("source-read", add_navigation)
