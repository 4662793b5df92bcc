"""Installs a wheel, an sdist and a git URL into empty environments, and uses each as a user would.

    make test-installs PYTHONS="python3.11 python3.12"

The git URL has only what is committed. Each install compiles all kernels, unless ccache is there.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("NNRT_TEST_DATA", ROOT.parent / "shared")).resolve()
MODEL = DATA / "models/resnet8_int8"
# Where the checkout's folders lie in a wheel.
PLACES = {
    "nnrt": "nnrt",
    "operations": "nnrt/operations",
    "tools": "nnrt/tools",
    "native/include": "nnrt/include",
    "native/cuda": "nnrt/native/cuda",
    "native/portable": "nnrt/native/portable",
}
SAME_OUTPUT = """
import sys, numpy
found, expected = (numpy.load(path)["output_0"] for path in sys.argv[1:])
numpy.testing.assert_array_equal(found, expected)
"""


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def new_environment(python, folder):
    run(python, "-m", "venv", "--clear", folder)
    return folder / "bin"


def check_contents(wheel):
    """Checks that a wheel holds the package's tracked files, extension and licence, and no more."""
    expected = {
        f"{place}/{path}"
        for folder, place in PLACES.items()
        for path in run("git", "ls-files", cwd=ROOT / folder).splitlines()
    }
    assert wheel.stat().st_size < 15e6, f"the wheel has {wheel.stat().st_size} bytes"
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    found = {name for name in names if ".dist-info/" not in name and not name.endswith(".so")}
    assert found == expected, f"missing: {expected - found}; stray: {found - expected}"


def oldest_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [each.replace(">=", "==") for each in project["dependencies"]]


def use(programs):
    run(programs / "nnrt", "demo")
    run(programs / "nnrt", "conformance")
    model, vectors = MODEL.with_suffix(".tflite"), MODEL.with_suffix(".npz")
    if not model.exists():
        return f"demo and conformance pass; {model} is absent, and NNRT_TEST_DATA names its place"
    run(programs / "nnrt", "run", model, vectors, "-o", "out.npz")
    run(programs / "python", "-c", SAME_OUTPUT, "out.npz", vectors)
    return f"demo, conformance and {model.name} pass"


def main(pythons, work):
    os.chdir(work)
    os.environ.pop("PYTHONPATH", None)
    # pip builds in folders of random names, which ccache ignores below its base.
    os.environ.update(TMPDIR=str(work), CCACHE_BASEDIR=str(work), CCACHE_NOHASHDIR="1")
    if shutil.which("ccache"):
        os.environ["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"

    programs = new_environment(pythons[0], work / "builder")
    run(programs / "pip", "install", "build")
    run(programs / "python", "-m", "build", "--sdist", "--outdir", work, ROOT)
    (sdist,) = work.glob("*.tar.gz")
    for number, python in enumerate(pythons):
        programs, wheels = new_environment(python, work / "builder"), work / f"wheels-{number}"
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", wheels, sdist)
        (wheel,) = wheels.iterdir()
        check_contents(wheel)
        print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
        sources = {"wheel": [wheel], "sdist": [sdist], "git": [f"git+{ROOT.as_uri()}"]}
        if number == 0:
            sources["oldest dependencies"] = [wheel, *oldest_dependencies()]
        for kind, source in sources.items():
            programs = new_environment(python, work / "user")
            run(programs / "pip", "install", "--no-compile", *source)
            version = run(programs / "python", "--version").strip()
            print(f"{version}, {kind}: {use(programs)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="nnrt-installs-") as folder:
        main(sys.argv[1:] or [sys.executable], Path(folder).resolve())
