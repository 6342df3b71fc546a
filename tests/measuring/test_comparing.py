from dataclasses import replace

import numpy as np
import pytest

import thzcam


def placed(scene, down_mm, across_mm, turn_deg):
    def moved(y, x):
        places = (x - across_mm + 1j * (y - down_mm)) * np.exp(1j * np.radians(turn_deg))
        return scene(places.imag, places.real)

    return moved


def cracked(scene):
    return lambda y, x: np.where((abs(y - 3) < 1.5) & (abs(x + 2.75) < 0.25), 1, scene(y, x))


def test_two_images_of_one_part_agree_and_are_not_moved(imaged, plate):
    good, again = imaged(plate, 0.01, seed=1), imaged(plate, 0.01, seed=2)
    change = thzcam.compare(good, again)
    assert (change.differs, change.shift_mm, change.turn_deg) == (False, (0, 0), 0)
    np.testing.assert_array_equal(change.difference, again.image - good.image)


def test_a_crack_is_marked_where_it_is_and_nowhere_else(imaged, plate, tmp_path):
    imaged(plate, 0.01, seed=1).save(tmp_path / "good.h5")
    other = imaged(cracked(plate), 0.01, seed=2)
    change = thzcam.compare(tmp_path / "good.h5", other)
    np.testing.assert_array_equal(
        change.changed, imaged(cracked(plate)).image > imaged(plate).image
    )
    (spot,) = change.spots
    assert (*spot.centre_mm, *spot[1:]) == pytest.approx((3, -2.75, 1.5, 0.5), abs=0.05)
    assert not thzcam.compare(tmp_path / "good.h5", other, tolerance=0.6).differs


def test_a_faint_wide_change_shows_though_no_pixel_alone_would(imaged, plate):
    stained = imaged(lambda y, x: plate(y, x) + 0.06 * (np.hypot(y - 2.5, x + 2) < 2.4))
    change = thzcam.compare(imaged(plate), stained)
    assert abs(change.difference / change.error).max() < 6
    assert change.spots[0].centre_mm == pytest.approx((2.5, -2), abs=0.3)


@pytest.mark.parametrize("pose", [(0.2, -0.3, 0), (-1.3, 0.8, 6), (0.4, 1.6, -11)])
def test_a_part_may_lie_shifted_and_turned(imaged, plate, pose):
    good, same = imaged(plate, 0.01, seed=1), imaged(placed(plate, *pose), 0.01, seed=2)
    change = thzcam.compare(good, same)
    assert not change.differs
    assert change.shift_mm == pytest.approx(pose[:2], abs=0.03)
    assert change.turn_deg == pytest.approx(pose[2], abs=0.3)
    assert [note.kind for note in change.corrections] == ["aligned"]
    assert thzcam.compare(good, same, align=False).differs
    assert len(thzcam.compare(good, imaged(placed(cracked(plate), *pose), 0.01)).spots) == 1


def test_a_weaker_source_is_suspected_or_with_no_gain_allowed_for(imaged, plate):
    good, dim = imaged(plate), imaged(lambda y, x: 0.85 * plate(y, x))
    change = thzcam.compare(good, dim)
    assert change.differs
    assert [note.kind for note in change.warnings] == ["common-level"]
    assert not thzcam.compare(good, replace(dim, relative=True)).differs


def test_plastic_is_shown_by_its_phase_and_judged_by_both_maps(imaged, plate):
    sound, flawed = imaged(plate), imaged(cracked(plate))
    good = replace(sound, phase=sound.image, phase_uncertainty=sound.uncertainty)
    for name in ("phase", "image"):
        change = thzcam.compare(good, replace(good, **{name: flawed.image}))
        assert (change.of, change.differs) == ("phase", True)
    assert not thzcam.compare(good, replace(good, image=flawed.image), of="phase").differs


def test_the_report_has_the_verdict_and_both_results_warnings(imaged, plate, tmp_path):
    change = thzcam.compare(imaged(plate, warnings=["Few masks."]), imaged(cracked(plate)))
    text = " ".join(text.get_text() for text in change.figure().texts)
    assert change.verdict in text
    assert "The good result: Few masks." in text
    change.save(tmp_path / "a.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), change.difference)
    change.save(tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 4)])
def test_tiny_and_blank_images_can_be_compared(shape):
    optics = thzcam.Optics(shape, 0.5, 0.856, 10.0, 175.0)
    dark = thzcam.Result(image=np.zeros(shape), uncertainty=np.zeros(shape), optics=optics)
    assert not thzcam.compare(dark, dark).differs
    assert thzcam.compare(dark, replace(dark, image=np.ones(shape))).changed.all()


def test_what_cannot_be_compared_is_refused(imaged, plate):
    good = imaged(plate)
    for other, message in (
        (replace(good, optics=replace(good.optics, pixel_mm=1)), "one grid"),
        (replace(good, optics=replace(good.optics, detection="bucket")), "intensity"),
        (replace(good, uncertainty=None, method="tv"), "by tv, has no uncertainty"),
        (replace(good, image=good.image * np.nan), "not numbers"),
        (good.image, "other cannot be"),
    ):
        with pytest.raises(thzcam.InputError, match=message):
            thzcam.compare(good, other)
