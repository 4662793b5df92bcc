"""`run`, `quantize` and `compare` read the same files in the same way."""

from contextlib import nullcontext

import numpy as np
import pytest
from PIL import Image

import nnrt
from nnrt.files import replacing
from nnrt.tools.data import Samples
from nnrt.tools.images import IMAGENET, Normalization
from nnrt.tools.inputs import read_inputs

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PIXELS = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 15


@pytest.fixture
def model():
    model = nnrt.Model()
    model.output("scores", nnrt.ops.mean(model.input("image", (1, 2, 3, 3)), [1, 2]))
    return model


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def read(model, path, normalization=None):
    (once,), (sample,) = (
        read_inputs(model, [path], normalization),
        Samples(path, model, normalization),
    )
    np.testing.assert_array_equal(once, sample.inputs[0], strict=True)
    return once


@pytest.mark.parametrize("dtype", ["uint8", "float64", ">f4", "int64"])
@pytest.mark.parametrize("shape", [(2, 3, 3), (1, 2, 3, 3), (1, 1, 2, 3, 3)])
def test_arrays_of_any_dtype_with_or_without_a_batch(model, photo, tmp_path, dtype, shape):
    np.save(tmp_path / "x.npy", PIXELS.astype(dtype).reshape(shape))
    np.savez(tmp_path / "x.npz", pixels=PIXELS.astype(dtype).reshape(shape), y=[1])
    for normalization in (None, IMAGENET):
        for name in ("x.npy", "x.npz"):
            expected = read(model, photo, normalization)
            np.testing.assert_array_equal(read(model, tmp_path / name, normalization), expected)


def test_a_mean_for_pixels_of_0_to_1(command, model, photo, tmp_path):
    expected = (PIXELS / 255 - IMAGENET.mean) / IMAGENET.std
    np.testing.assert_allclose(read(model, photo, IMAGENET)[0], expected, atol=1e-6)
    model.save(tmp_path / "model.nnrt")
    run = ["run", tmp_path / "model.nnrt", photo]
    numbers = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
    assert command(*run, *numbers, "--pixel-max", 1) == command(*run, "--normalize", "imagenet")
    assert not command(*run, *numbers, "--pixel-max", 255).err
    with pytest.warns(match="suit pixels of 0 to 1"):
        read(model, photo, Normalization([0.5], [0.5]))


def test_data_of_0_to_1_with_a_mean_for_pixels(model, tmp_path):
    np.save(tmp_path / "x.npy", PIXELS / 255)
    read(model, tmp_path / "x.npy", Normalization([0.5], [0.5]))
    with pytest.warns(match="between 0 and 1"):
        read(model, tmp_path / "x.npy", IMAGENET)


@pytest.mark.parametrize(
    ("dtype", "factor"), [("int32", 1), ("int32", 257), ("float32", 1), ("float32", 1 / 255)]
)
def test_tiffs_of_32_bits(model, tmp_path, dtype, factor):
    grey = PIXELS[..., 2]
    Image.fromarray((grey.astype(float) * factor).astype(dtype)).save(tmp_path / "x.tif")
    np.testing.assert_array_equal(read(model, tmp_path / "x.tif")[0, ..., 0], grey)
    Image.fromarray(-grey.astype(dtype)).save(tmp_path / "x.tif")
    with pytest.raises(nnrt.FileError, match="values from -255"):
        read(model, tmp_path / "x.tif")


def labels_of(model, path):
    return [0 if sample.labels is None else sample.labels.item() for sample in Samples(path, model)]


def test_unnamed_arrays_may_hold_labels(model, tmp_path):
    np.savez(tmp_path / "x.npz", [PIXELS, PIXELS], [2, 1])
    assert labels_of(model, tmp_path / "x.npz") == [2, 1]
    np.savez(tmp_path / "x.npz", [PIXELS, PIXELS], [0.5, 1])
    with pytest.warns(match="'arr_1' is not used"):
        assert not Samples(tmp_path / "x.npz", model).has_labels


@pytest.mark.parametrize(
    ("entries", "labels", "warning"),
    [
        ("a/x.png b/x.png c/x.png README.txt _notes/x.txt", [0, 1, 2], None),
        ("a/x.png b/x.txt c/x.png", [0, 2], None),
        ("2/x.png 1/x.png notes/x.txt", [1, 2], None),
        ("a/x.png b/x.png c/x.png Cover.png", [0, 0, 0, 0], "'Cover.png' is in no class folder"),
        ("a/x.png a_old/x.png b/x.png c/x.png", [0, 1, 2, 3], "4 class folders for the model's 3"),
        ("a/x.png b/x.png C/x.png", [0, 1, 2], "'C' as a class before 'a'"),
        ("c1/x.png c2/x.png c10/x.png", [0, 1, 2], "'c10' as a class before 'c2'"),
    ],
)
def test_strays_beside_class_folders(model, photo, tmp_path, entries, labels, warning):
    for entry in entries.split():
        (tmp_path / "data" / entry).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / entry).write_bytes(photo.read_bytes())
    with pytest.warns(match=warning) if warning else nullcontext():
        assert labels_of(model, tmp_path / "data") == labels


def test_saving_keeps_a_file_s_mode_and_links(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        b"new",
        0o600,
        True,
    )
