from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam_sim.bench import VirtualBench
from thzcam_sim.scenes import SCENES
from thzcam_sim.settings import SimSettings


def signals(bench, masks, read=VirtualBench.steady_signal):
    return np.array([bench.show(mask) or read(bench) for mask in masks])


@pytest.mark.parametrize(
    "changes",
    [{}, {"detection": "bucket"}, {"holder": "none", "leak": 0.2}, {"chopped": "projector"}],
    ids=str,
)
def test_the_finer_grid_agrees_with_the_camera_closely_but_not_exactly(optics, changes):
    optics, masks = replace(optics, **changes), bernoulli((28, 28), 8)
    bench = VirtualBench(optics)
    misses = abs(signals(bench, masks) / optics.predict(masks, bench.truth()) - 1)
    assert 1e-4 < misses.max() < 0.05


def test_the_noise_is_the_stated_share_of_the_mean_reading(optics):
    bench, masks = VirtualBench(optics, SimSettings(snr=50)), bernoulli((28, 28), 2000)
    readings = signals(bench, masks, VirtualBench.read)
    assert np.std(readings.real - signals(bench, masks)) == pytest.approx(
        readings.real.mean() / 50, rel=0.12
    )


@pytest.mark.parametrize("scene", SCENES)
def test_every_scene_is_a_transmission_on_any_grid(optics, scene):
    truth = VirtualBench(replace(optics, shape=(15, 24)), SimSettings(scene=scene)).truth()
    assert truth.shape == (15, 24)
    assert abs(truth).max() <= 1 + 1e-12


def test_a_picture_fills_the_field_the_right_way_up(optics, tmp_path):
    picture = np.zeros((56, 56), np.uint8)
    picture[:14, :28] = 255
    Image.fromarray(picture).save(tmp_path / "corner.png")
    truth = VirtualBench(optics, SimSettings(scene="corner.png"), folder=tmp_path).truth()
    np.testing.assert_array_equal(truth, picture[::2, ::2] / 255)


def test_the_sample_shifts_down_and_right_and_turns_anticlockwise(optics):
    upright = VirtualBench(optics, SimSettings(scene="letter-f")).truth()
    moved = VirtualBench(
        optics, SimSettings("letter-f", shift_mm=(1.0, 0.5), rotation_deg=90)
    ).truth()
    np.testing.assert_allclose(moved, np.roll(np.rot90(upright), (2, 1), axis=(0, 1)))


def test_a_misspelt_variant_suggests_the_right_one():
    with pytest.raises(thzcam.Error, match="Did you mean 'realistic'"):
        thzcam.Camera.open("sim:realstic")
