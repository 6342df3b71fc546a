import numpy as np
import pytest

import thzcam
from thzcam.workflows.good_enough import uncertainty_of


def test_the_live_image_sharpens_and_ends_like_the_offline_one(measure, ssim):
    run, truth = measure(count=600, drift=0.05, lag=0.15, spike_rate=0.02)
    imager = thzcam.LiveImager()
    assert imager.update(run[:5]) is None
    scores, improving = [], []
    for taken in range(20, len(run), 20):
        scores.append(ssim(imager.update(run[:taken]), truth))
        improving.append(imager.still_improving)
    assert scores[0] < 0.6
    assert scores[-1] > ssim(thzcam.reconstruct(run), truth) - 0.03
    assert all(improving[:7])
    np.testing.assert_array_equal(imager.finish(run).image, thzcam.reconstruct(run).image)


def test_a_window_follows_a_sample_that_changes(measure, ssim):
    (first, _), (second, truth) = measure("star"), measure("letter-f", seed=1)
    imager = thzcam.LiveImager(window=200)
    imager.update(first)
    for taken in range(20, 400, 20):
        result = imager.update([first, second[:taken]])
    assert ssim(result, truth) > 0.93
    assert result.readings_used <= 200


def test_adaptive_masks_beat_bernoulli_masks(measure, ssim):
    scores = {}
    for masks in ("adaptive", "bernoulli"):
        run, truth = measure("stencil", 56, masks)
        assert np.sum(run.roles == thzcam.Role.CODING) == 56
        scores[masks] = ssim(thzcam.reconstruct(run), truth)
    assert scores["adaptive"] > scores["bernoulli"] + 0.1


class Noiseless(thzcam.Modulator, thzcam.Detector):
    def __init__(self, optics):
        self.optics = optics

    def show(self, mask):
        self.mask = mask

    def read(self):
        return thzcam.Reading(self.optics.predict([self.mask], np.tri(*self.optics.shape))[0])


def test_a_resumed_adaptive_run_shows_the_masks_of_an_unbroken_one(tmp_path):
    optics = thzcam.Optics((12, 9), 0.5, 0.856, 4.0, 175.0, gain=1.0)
    bench, seen = Noiseless(optics), []
    camera = thzcam.Camera(optics, bench, bench)
    unbroken = camera.acquire(tmp_path / "a.h5", 40, "adaptive")
    camera.acquire(
        tmp_path / "b.h5",
        40,
        "adaptive",
        on_reading=lambda *r: seen.append(r),
        stop=lambda: len(seen) == 26,
    )
    np.testing.assert_array_equal(camera.resume(tmp_path / "b.h5").masks, unbroken.masks)


@pytest.mark.parametrize("masks", ["bernoulli", "smooth"])
def test_a_run_stops_by_itself_at_the_uncertainty_asked_for(tmp_path, masks):
    with thzcam.Camera.open("sim:letter-f") as camera:
        camera.acquire(
            tmp_path / "run.h5", 2000, masks, until_uncertainty=0.06, judge=uncertainty_of
        )
    run = thzcam.load(tmp_path / "run.h5")
    assert run.complete
    assert run.taken.all()
    assert len(run) < 250
    assert list(run.roles[-2:]) == [thzcam.Role.OPEN_REFERENCE, thzcam.Role.CLOSED_REFERENCE]
    assert thzcam.reconstruct(run).rms_uncertainty < 0.07
