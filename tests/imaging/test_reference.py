"""What full transmission is, when the source has changed."""

import numpy as np
import pytest

import thzcam

PLATE = np.zeros((28, 28))
PLATE[4:24, 4:13], PLATE[4:24, 15:24] = 1, 0.5
OPEN, GREY = np.s_[6:22, 6:11], np.s_[6:22, 17:22]


@pytest.mark.parametrize("source", [0.8, 1.15])
@pytest.mark.parametrize("stated", [1.0, None])
def test_the_empty_beam_sets_the_level_and_its_age_is_said(measure, source, stated):
    bench = {"gain": stated, "truth": {"gain": source}}
    empty, run = measure("empty", 40, seed=1, **bench)[0], measure(PLATE, 200, **bench)[0]
    result = thzcam.reconstruct(run, reference=empty.path)
    assert result.image[GREY].mean() == pytest.approx(0.5, abs=0.015)
    assert (result.relative, result.warnings) == (False, [])
    assert [(note.kind, "s before" in note) for note in result.corrections] == [("gain", True)]


def test_an_area_that_is_marked_as_open_sets_the_level(measure):
    run, area = measure(PLATE, 200, truth={"gain": 0.8})[0], np.zeros((28, 28), bool)
    area[OPEN] = True
    result = thzcam.reconstruct(run, reference=area)
    assert result.image[GREY].mean() == pytest.approx(0.5, abs=0.015)
    assert not result.relative
    with pytest.raises(thzcam.InputError, match="is dark"):
        thzcam.reconstruct(run, "tv", reference=PLATE == 0)


def test_a_source_that_has_grown_is_not_hidden_by_clipping(measure):
    result = thzcam.reconstruct(measure(PLATE, truth={"gain": 1.15})[0])
    assert [warning.kind for warning in result.warnings] == ["too-bright"]
    assert result.relative
    assert result.image[GREY].mean() == pytest.approx(0.5, abs=0.015)


def test_a_reference_with_no_beam_is_refused(measure):
    with pytest.raises(thzcam.InputError, match="steady empty beam"):
        thzcam.reconstruct(measure(count=50)[0], reference=measure("blocked", 50)[0])


def test_runs_of_different_parts_are_not_blended_in_silence(measure):
    cracked = PLATE.copy()
    cracked[8:20, 8] = 0
    good, again, bad = (measure(s, seed=i)[0] for i, s in enumerate((PLATE, PLATE, cracked)))
    assert [w.kind for w in thzcam.reconstruct([good, bad], "tv").warnings] == ["different-scenes"]
    assert thzcam.reconstruct([good, again], "tv").warnings == []
