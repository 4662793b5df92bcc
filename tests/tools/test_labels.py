"""Label files as people have them, and the outputs that they name."""

import numpy as np
import pytest

import nnrt
from nnrt.tools.classes import top_classes
from nnrt.tools.labels import class_names, parse_labels

SCORES = np.float32([0.2, 0.7, 0.1])


def ranking(text, scores=SCORES[None]):
    labels = parse_labels(text.encode(), "labels")
    return [guess.label for guess in top_classes(scores, labels)[0]]


@pytest.mark.parametrize(
    "text",
    [
        "red\ngreen\nblue\n",
        "\ufeffred\r\n\r\ngreen\r\nblue\r\n\r\n",
        "__background__\nred\ngreen\nblue",
        "1 green\n2 blue\n0 red\n",
        "1: green\n2:blue\n0 : red",
        "2\tblue\n0\tred\n1\tgreen",
        "1. red\n2. green\n3. blue",
        "0 background\n2 green\n1 red\n3 blue",
        'index,mid,display_name\n1,/m/1,green\n0,/m/0,"red"\n2,/m/2,blue',
        "Colours\n\nName; ID;note;\ngreen;1;a;\nred;0;;\nblue;2.0;b;",
        '["red", "green", "blue"]',
        '{"1": ["n1", "green"], "0": ["n0", "red"], "2": ["n2", "blue"]}',
        "{0: 'red',\n 1: 'green',\n 2: 'blue'}",
        '{"blue": 2, "green": 1, "red": 0}',
        '{"dim": 8, "id2label": {"0": "red", "1": "green", "2": "blue"}}',
    ],
)
def test_every_form_names_the_same_classes(text):
    assert ranking(text) == ["green", "red", "blue"]


def test_numbers_that_are_not_classes_stay_in_the_names():
    assert ranking("5 euro\n10 euro\n20 euro") == ["10 euro", "5 euro", "20 euro"]
    assert ranking("[unknown]\n1\n2") == ["1", "[unknown]", "2"]


def test_a_detector_s_numbers_may_have_gaps():
    assert class_names(["0 person", "16 cat"]) == {0: "person", 16: "cat"}


@pytest.mark.parametrize("shape", [(3,), (1, 3, 1, 1), (1, 1, 1, 3)])
def test_axes_of_one_element_do_not_hide_the_classes(shape):
    assert ranking("red\ngreen\nblue", SCORES.reshape(shape))[0] == "green"


def test_a_segmentation_map_may_have_its_channels_first():
    assert ranking("red\ngreen\nblue", np.tile(SCORES[:, None, None], (1, 1, 4, 5)))[0] == "green"


def test_labels_of_another_model_are_refused():
    with pytest.raises(nnrt.InputError, match="2 labels, but the output has 3 classes"):
        ranking("red\ngreen")
