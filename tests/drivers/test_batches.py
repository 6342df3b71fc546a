"""The contract of a timed batch, on the simulator's devices."""

import math
import time
from threading import Timer

import numpy as np
import pytest

import thzcam
from thzcam.acquisition.batches import Batches, fastest_hz
from thzcam.acquisition.passes import agree, merged
from thzcam.acquisition.timed import BatchReadings, Pace, TriggerError
from thzcam.control import Control
from thzcam.errors import StoppedError
from thzcam.optics.masks import bernoulli
from thzcam_sim.devices import simulated_camera
from thzcam_sim.settings import SimSettings

MASKS = bernoulli((28, 28), 50)


@pytest.fixture
def camera(optics):
    return simulated_camera(optics, SimSettings(snr=1e9, phase_deg=30))


def test_timed_batch_reads_as_stepping_does(camera):
    stepped = Batches(camera.modulator, camera.detector, Pace(0.0, averages=2), Control())
    timed = Batches(camera.modulator, camera.detector, Pace(0.0, 2, rate_hz=1e5), Control())
    assert (stepped.capacity, timed.passes) == (1, 2)
    expected = [stepped.take(mask[None]).signals[0] for mask in MASKS]
    np.testing.assert_allclose(timed.take(MASKS).signals, expected, 1e-6)


def test_stop_ends_a_batch_that_would_last_a_minute(camera):
    batches = Batches(camera.modulator, camera.detector, Pace(0.0, rate_hz=1), stop := Control())
    Timer(0.02, stop.stop).start()
    with pytest.raises(StoppedError):
        batches.take(MASKS)


def test_rate_that_cannot_be_followed_is_refused_with_the_fastest(camera):
    assert fastest_hz(camera.modulator, camera.detector, 0.003) == 333
    Batches(camera.modulator, camera.detector, Pace(0.003, rate_hz=333), Control())
    with pytest.raises(thzcam.InputError, match=r"detector, with 3 ms.*fastest is 333 "):
        Batches(camera.modulator, camera.detector, Pace(0.003, rate_hz=334), Control())


def test_device_that_only_steps_is_refused_a_rate(camera):
    class Pyrometer(thzcam.Detector):
        def read(self):
            return 1.0

    with pytest.raises(thzcam.InputError, match="detector cannot work by hardware triggers"):
        Batches(camera.modulator, Pyrometer(), Pace(0.0, rate_hz=10), Control())


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (2, (2, math.nan, 0)),
        (np.float32(0.5), (0.5, math.nan, 0)),
        (np.array([0.5]), (0.5, math.nan, 0)),
        (1 + 2j, (1, 2, 0)),
        ([1.0, 2.0], (1, 2, 0)),
        ((1.0, 2.0, thzcam.Flag.OVERLOAD), (1, 2, 2)),
    ],
)
def test_detector_may_answer_with_plain_numbers(answer, expected):
    np.testing.assert_equal(tuple(thzcam.Reading.of(answer)), expected)


@pytest.mark.parametrize("answer", [None, "1.5", True, [], [1, 2, 3, 4], (1.0, [2.0, 3.0])])
def test_answer_that_is_no_reading_is_named(answer):
    with pytest.raises(thzcam.DeviceError, match="must return a number"):
        thzcam.Reading.of(answer)


def noisy_pass(signals, seed):
    noise = 0.003 * np.random.default_rng(seed).standard_normal((2, len(signals)))
    return BatchReadings(signals + noise[0], noise[1], np.zeros(len(signals), np.uint8))


def passes_with(*slips):
    """Three passes, of which the first few each hold the next mask's readings over a stretch."""
    signals = 1 + 0.07 * np.random.default_rng(0).standard_normal(400)
    values = np.tile(signals, (3, 1))
    for row, slipped in zip(values, slips, strict=False):
        row[slipped] = np.roll(signals, -1)[slipped]
    return signals, [noisy_pass(row, seed) for seed, row in enumerate(values, 1)]


def test_third_pass_outvotes_a_late_pulse_and_spikes():
    signals, passes = passes_with(slice(7, 8))
    assert (agree(passes[:2]), agree(passes[1:])) == (False, True)
    passes[1].values[::40] *= 3
    np.testing.assert_allclose(merged(passes).values, signals, atol=0.012)


@pytest.mark.parametrize(
    "slips", [[slice(100, 110)], [slice(2, 398)], [slice(20, 80), slice(52, 53)]]
)
def test_readings_that_slipped_void_their_batch_even_if_another_pass_backs_one(slips):
    with pytest.raises(TriggerError, match="which mask gave which reading"):
        merged(passes_with(*slips)[1])


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_passes_through_a_blocked_beam_agree(noise):
    signals = noise * np.random.default_rng(0).standard_normal((3, 2, 400))
    assert agree([BatchReadings(x, y, np.zeros(400, np.uint8)) for x, y in signals])


def test_stop_halts_a_lab_s_own_stage_and_is_no_failure():
    class Slide(thzcam.Stage):
        moves, halted = 0, False

        def position_mm(self):
            return 0.0

        def move_to(self, position_mm):
            self.moves += 1
            stop.stop()
            while not self.halted:
                time.sleep(0.005)
            raise thzcam.DeviceError("It did not arrive.")

        def stop(self):
            self.halted = True

    stage, stop = Slide(), Control()
    for _ in range(2):
        with pytest.raises(StoppedError), stage.halted_by(stop):
            stage.move_to(1.0)
    assert stage.moves == 1
