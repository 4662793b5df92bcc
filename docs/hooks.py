"""MkDocs hooks, which fit the checkout's layout to the site."""

import re
import shutil
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_startup(**_):
    """Lays the packages out as they are installed, for mkdocstrings to read."""
    package = ROOT / "build/api/nnrt"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "nnrt", package)
    shutil.copytree(ROOT / "tools", package / "tools")


def on_files(files, config):
    """Adds the README as index.md."""
    text = (ROOT / "README.md").read_text(encoding="utf-8").replace("](LICENSE", "](../LICENSE")
    files.append(File.generated(config, "index.md", content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    """Unlinks files outside docs/, which the site lacks. tests/test_docs.py checks those links."""
    return re.sub(r"\[([^\]]+)\]\(\.\./[^)]*\)", r"\1", markdown)
