"""Locates third-party test data (models, photos, test vectors) outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("NNRT_TEST_DATA", ROOT.parent / "shared"))


def data_path(relative):
    """Returns the path of a test data file, or skips the test if the file is missing.

    With NNRT_REQUIRE_DATA set, the test fails instead.
    """
    path = DATA / relative
    if not path.exists():
        stop = pytest.fail if os.environ.get("NNRT_REQUIRE_DATA") else pytest.skip
        stop(f"{relative} is not in {DATA}; NNRT_TEST_DATA names the folder")
    return path
