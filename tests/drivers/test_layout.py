import numpy as np
import pytest

import thzcam
from thzcam_drivers.layout import Layout

MASK = np.array([[1, 1, 0], [1, 0, 0]], np.int8)


def picture(display_px, **keys):
    lit, heights_px, widths_px = Layout(**keys).light(MASK, display_px)
    return ["".join(".#"[v] for v in row) for row in lit.repeat(heights_px, 0).repeat(widths_px, 1)]


def test_light_blocks_and_the_border_is_lit():
    assert picture((4, 5), cell_px=1) == ["#####", "#..##", "#.###", "#####"]


def test_other_modulators_transmit_where_lit_and_keep_the_border_dark():
    assert picture((4, 5), cell_px=1, light_blocks=False) == [".....", ".##..", ".#...", "....."]


def test_cells_are_as_large_as_fit_unless_given():
    assert picture((4, 7)) == ["....###", "....###", "..#####", "..#####"]
    assert picture((3, 7), cell_px=(1, 2), origin_px=(1, 1)) == ["#######", "#....##", "#..####"]


def test_flips_and_anticlockwise_turns():
    assert picture((2, 3), flip_up_down=True) == [".##", "..#"]
    assert picture((2, 3), flip_left_right=True) == ["#..", "##."]
    assert picture((3, 2), quarter_turns=1) == ["##", ".#", ".."]


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"cell_px": 39}, "do not fit on the display's 1080 x 1920"),
        ({"origin_px": [20, 0]}, "do not fit"),
        ({"quarter_turn": 1}, "Did you mean 'quarter_turns'"),
        ({"cell_px": 0}, "cell_px"),
    ],
)
def test_bad_layout_is_refused_on_opening(served, keys, advice):
    with pytest.raises(thzcam.InputError, match=advice):
        thzcam.Camera.open(served(tables={"modulator": keys}).path)
