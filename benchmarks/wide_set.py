"""Downloads the networks of wide_set.toml as FOLDER/<half>/<source>/<model>, with inputs for each.

    python benchmarks/wide_set.py FOLDER
    python benchmarks/models.py --folder FOLDER/unseen

It needs git and pip. A source that is in FOLDER already is left as it is.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

import nnrt
from nnrt.tools.inputs import random_inputs


def download(source: dict[str, Any], folder: Path) -> None:
    """Puts a source's files in `folder`. Nothing of it is built or run."""
    if "wheel" in source:
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--no-compile", "--target"]
        install = [sys.executable, "-m", "pip", "install", *options, folder, source["wheel"]]
        subprocess.run(install, check=True)
        return
    repository, commit = source["git"].split("@")
    url = f"https://github.com/{repository}"
    subprocess.run(["git", "clone", "-qn", "--filter=blob:none", url, folder], check=True)
    patterns = [f"*{name}" for name in source["models"]]
    subprocess.run(["git", "-C", folder, "checkout", "-q", commit, "--", *patterns], check=True)


def save_inputs(path: Path, shapes: list[list[int]]) -> None:
    """Writes random inputs beside a model, where models.py looks for them."""
    names = [operand.name for operand in nnrt.load(path).inputs]
    model = nnrt.load(path, shapes=dict(zip(names, shapes, strict=False)))
    inputs = {f"input_{number}": x for number, x in enumerate(random_inputs(model))}
    np.savez(path.with_name(f"{path.name}.npz"), **inputs)


def main() -> None:
    """Downloads every source that is missing."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    halves = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for half, sources in halves.items():
        for name, source in sources.items():
            if (target := root / half / name).exists():
                continue
            with tempfile.TemporaryDirectory() as files, tempfile.TemporaryDirectory() as models:
                download(source, Path(files))
                for pattern, shapes in source["models"].items():
                    save_inputs(Path(shutil.copy(min(Path(files).rglob(pattern)), models)), shapes)
                shutil.copytree(models, target)
            print(target, flush=True)


if __name__ == "__main__":
    main()
