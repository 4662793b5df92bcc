"""Tests the subcommands run, inspect, bench, convert, ops and demo."""

import json

import numpy as np
import pytest
from PIL import Image

import nnrt
from nnrt.tools.demo import MODEL, SAMPLES
from support.data import data_path

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working directory with a digit 4 as .npy and .png, and a label file."""
    monkeypatch.chdir(tmp_path)
    four = np.load(SAMPLES)["x"][:1]
    np.save("four.npy", four)
    Image.fromarray(np.uint8(255 * four[0, ..., 0])).resize((40, 40)).save("four.png")
    (tmp_path / "names.txt").write_text("\n".join(NAMES))
    return tmp_path


def test_mobilenet_classifies_the_parrot_photo(command):
    model = data_path("models/mobilenet_v2_1.0_224_quant.tflite")
    photo, labels = data_path("datasets/parrot.jpg"), data_path("datasets/imagenet_labels.txt")
    assert "macaw" in command("run", model, photo, "--labels", labels).out.splitlines()[2]


@pytest.mark.parametrize("source", [["four.npy"], ["four.npz"], ["four.png", "--std", "255"]])
def test_run_names_the_class(command, source):
    np.savez("four.npz", anything=np.load("four.npy"))
    report = command("run", MODEL, *source, "--labels", "names.txt", "--json").json
    assert report["top"][0][0]["label"] == "four"


def test_run_takes_several_inputs_and_saves_the_outputs(command):
    model = nnrt.Model()
    model.output("y", nnrt.ops.concatenation([model.input(name, (1,)) for name in "ab"], axis=0))
    model.save("two.nnrt")
    np.savez("both.npz", b=np.float32([2]), a=np.float32([1]))
    assert command("run", "two.nnrt", "both.npz", "-o", "out.npz").status == 0
    assert np.load("out.npz")["output_0"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "content",
    [
        "\r\n".join(NAMES).encode() + b"\r\n\r\n",
        "\r".join(NAMES).encode(),
        " \n".join(NAMES).encode("utf-8-sig"),
        "\n\n".join(NAMES).encode(),
        "\n".join(["background", *NAMES]).encode(),
    ],
)
def test_label_files_tolerate_newline_styles_bom_and_background(command, folder, content):
    (folder / "saved.txt").write_bytes(content)
    clean, saved = (
        command("run", MODEL, "four.npy", "--labels", labels, "--top", 10).out
        for labels in ("names.txt", "saved.txt")
    )
    assert saved == clean


def test_markup_and_control_codes_in_labels_are_not_interpreted(command, folder):
    (folder / "names.txt").write_text("[red]\x1b[2J[/red]\n" * 10)
    assert "[red]\\x1b[2J[/red]" in command("run", MODEL, "four.npy", "--labels", "names.txt").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "none.tflite", "four.npy"], "No such file"),
        (["run", "four.png", "four.npy"], "is not a TFLite"),
        (["run", MODEL, "none.npy"], "No such file"),
        (["run", MODEL, "names.txt"], "is not an image"),
        (["run", MODEL, "cut.npy"], "cannot read cut.npy"),
        (["run", MODEL, "cut.png"], "cannot read cut.png"),
        (["run", MODEL, "wide.npy"], "must be float32, but is complex128"),
        (["run", MODEL, "four.npy", "four.npy"], "but got 2 files"),
        (["run", MODEL, "four.npy", "--labels", "few.txt"], "2 labels, but the output has 10"),
        (["run", MODEL, "four.npy", "--labels", "wide.txt"], "must be UTF-8"),
        (["run", MODEL, "four.npy", "--std", "2", "--normalize", "imagenet"], "either it or them"),
        (["run", MODEL, "four.png", "--std", "0"], "must not be 0"),
        (["run", MODEL, "four.png", "--mean", "grey"], "takes numbers"),
        (["run", MODEL, "four.npy", "-o", "none/out.npz"], "cannot write"),
        (["run", MODEL, "four.npy", "--device", "tpu"], "device must be"),
        (["bench", MODEL, "--against", "nobody"], "no peer 'nobody'"),
    ],
)
def test_user_error_prints_one_line_and_exits_with_2(command, folder, arguments, words):
    for suffix in ("npy", "png"):
        (folder / f"cut.{suffix}").write_bytes((folder / f"four.{suffix}").read_bytes()[:150])
    np.save("wide.npy", np.zeros((1, 8, 8, 1), complex))
    (folder / "few.txt").write_text("a\nb")
    (folder / "wide.txt").write_text("\n".join(NAMES), encoding="utf-16")
    command(*arguments).assert_mistake(words)


def test_inspect(command):
    report = command("inspect", MODEL, "--plan", "--json").json
    assert (report["inputs"][0]["shape"], report["operations"]["CONV_2D"]) == ([None, 8, 8, 1], 3)
    assert report["plan"]["segments"] == 1
    assert "Arena:" in command("inspect", MODEL, "--plan").out


def test_bench_against_litert(command):
    arguments = ["bench", data_path("models/resnet8_int8.tflite"), "--seconds", 0]
    report = command(*arguments, "--against", "litert", "--json").json
    (peer,) = report["peers"]
    assert (peer["name"], peer["ratio"]) == ("litert", peer["seconds"] / report["seconds"])
    assert "CONV_2D" in command(*arguments).out


@pytest.mark.parametrize(
    "words",
    [
        "MODEL --against litert onnxruntime",
        "MODEL --against litert --against onnxruntime",
        "--against litert onnxruntime MODEL",
    ],
)
def test_bench_against_several_peers(command, words):
    path = data_path("models/mnist_cnn.onnx")
    arguments = [path if word == "MODEL" else word for word in words.split()]
    report = command("bench", *arguments, "--seconds", 0, "--json").json
    assert [peer["name"] for peer in report["peers"]] == ["litert", "onnxruntime"]


def test_bench_rejects_a_format_that_the_peer_cannot_read(command):
    command("bench", MODEL, "--against", "onnxruntime").assert_mistake("only .onnx files")


def test_convert(command, folder):
    assert "Wrote digits.tflite" in command("convert", MODEL, "digits.tflite").out
    assert command("inspect", "digits.tflite", "--json").json["inputs"][0]["shape"][0] is None
    command("convert", MODEL, "digits.pb").assert_mistake("must be .nnrt, .tflite or .onnx")


def test_bench_by_step_with_a_trace(command, folder):
    assert "GMAC/s" in command("bench", MODEL, "--seconds", 0, "--steps", "--trace", "t.json").out
    first, second, *_ = json.loads((folder / "t.json").read_text())["traceEvents"]
    assert (first["name"], second["ts"]) == ("CONV_2D (0)", first["dur"])


def test_ops(command):
    entries = {entry["name"]: entry for entry in command("ops", "--json").json["operations"]}
    assert entries["CONV_2D"]["variants"]["quant8"]["cpu"] == "native"


def test_demo(command):
    assert command("demo", "--json").json["accuracy"] > 0.9
    assert "unseen digits" in command("demo").out
    assert sum(path.stat().st_size for path in MODEL.parent.iterdir()) < 300_000


def test_inspect_says_what_pins_a_dimension(command, tmp_path):
    model = nnrt.Model()
    x = model.input("x", (None, None))
    model.output("y", nnrt.ops.pad(x, [[0, 0], [1, 1]], mode="wrap"))
    model.save(path := tmp_path / "model.nnrt")
    guards = command("inspect", path, "--plan", "--json").json["plan"]["guards"]
    assert {"condition": "x.shape[1] == 64", "cause": "PAD (operation 0)", "pins": True} in guards
    assert "pinned" in command("inspect", path, "--plan").out
