"""`nnrt run --draw`: each layout of outputs is decoded to the right place in the image."""

import numpy as np
import pytest
from PIL import Image

import nnrt
from nnrt.tools.decoding import decode
from support.data import data_path

CAT, FACE = "cat.bmp", "grace_hopper.bmp"


def run(command, tmp_path, model, photo, *options):
    """The report of a run, and which of the photo's pixels were drawn on."""
    photo, picture = data_path(f"datasets/{photo}"), tmp_path / "picture.png"
    arguments = [data_path(f"models/{model}"), photo, "--draw", picture, "--json", *options]
    outcome = command("run", *arguments)
    assert (outcome.status, outcome.err) == (0, "")
    return outcome.json, np.any(np.asarray(Image.open(photo)) != Image.open(picture), axis=2)


@pytest.mark.parametrize(
    ("model", "photo", "options", "extent"),
    [
        ("ssd_mobilenet_v1_coco_quant.tflite", CAT, "", ("1 box", 0.7, 0.97)),
        ("fastestdet.onnx", CAT, "--std 255", ("1 box", 0.7, 1)),
        ("deeplabv3_mnv2_257_float32.tflite", CAT, "", ("2 classes", 1, 1)),
        ("deeplabv3_mnv2_dm05_513_quant.tflite", CAT, "", ("1 class", 1, 1)),
        ("ultraface_rfb_320.onnx", FACE, "--mean 127 --std 128", ("1 box", 0.7, 0.55)),
        (
            "blazeface_short_range_float16.tflite",
            FACE,
            "--mean 127.5 --std 127.5",
            ("1 box", 0.7, 0.58),
        ),
        ("movenet_lightning_int8.tflite", FACE, "--threshold 0.5", ("3 keypoints", 0.9, 0.74)),
    ],
)
def test_the_subject_is_marked(command, tmp_path, model, photo, options, extent):
    report, changed = run(command, tmp_path, model, photo, *options.split())
    assert report["drawn"] == extent[0]
    rows, columns = np.nonzero(changed)
    found = np.divide([columns.max(), rows.max()], changed.shape[::-1])
    np.testing.assert_allclose(found, extent[1:], atol=0.05)


@pytest.mark.parametrize(
    ("model", "labels", "best"),
    [
        ("ssd_mobilenet_v1_coco_quant.tflite", "coco_labels.txt", ["cat"]),
        (
            "deeplabv3_mnv2_dm05_513_quant.tflite",
            "pascal_voc_segmentation_labels.txt",
            ["background", "cat"],
        ),
    ],
)
def test_labels_name_what_was_found(command, tmp_path, model, labels, best):
    options = "--labels", data_path(f"datasets/{labels}"), "--top", len(best)
    report, _ = run(command, tmp_path, model, CAT, *options)
    assert [guess["label"] for guess in report["top"][0]] == best


def test_the_ssd_s_outputs_may_come_in_either_order():
    boxes, classes = np.float32([[[0.1, 0.2, 0.3, 0.4], [0, 0, 1, 1]]]), np.float32([[7, 3]])
    scores, count = np.float32([[0.75, 0.5]]), np.float32([1])
    for outputs in ([boxes, classes, scores, count], [scores, boxes, count, classes]):
        found = decode(outputs, (300, 300))
        np.testing.assert_allclose(
            np.hstack(list(map(np.ravel, found))), [0.2, 0.1, 0.4, 0.3, 0.75, 7]
        )


def test_a_mask_s_classes_may_be_first_or_last(rng):
    scores = rng.standard_normal((1, 20, 40, 21))
    for output in (scores, np.moveaxis(scores, -1, 1)):
        np.testing.assert_array_equal(decode([output], (80, 160)).classes, scores[0].argmax(-1))


def test_a_classifier_has_nothing_to_draw():
    with pytest.raises(nnrt.UnsupportedError, match=r"\[1, 10\] are not a known layout"):
        decode([np.zeros((1, 10))], (32, 32))
