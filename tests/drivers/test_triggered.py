"""Each pair of a playing modulator and a triggered detector, through their real drivers."""

import sys
import time
from itertools import product

import numpy as np
import pytest

import thzcam
from thzcam.acquisition.batches import Batches, fastest_hz
from thzcam.acquisition.timed import Pace, TriggerError
from thzcam.control import Control
from thzcam.errors import StoppedError
from thzcam.optics.masks import bernoulli
from thzcam_drivers.alp import ALP
from thzcam_drivers.nidaq import NIDAQ
from thzcam_sim.emulators.wires import HAS_TERMINALS

MODULATORS, DETECTORS = ["dlpc900", "alp"], ["sr830", "sr860", "nidaq"]
QUICK = {"sr830": {"time_constant_s": 1e-5}, "sr860": {"time_constant_s": 1e-6}}
MASKS = bernoulli((28, 28), 30)


class Rig:
    """A served pair at the fastest rate that it claims to follow."""

    def __init__(self, bench, camera, rate_hz=None, stop=None):
        self.bench, self.camera = bench, camera
        self.modulator, self.detector = (bench.instruments[n] for n in ("modulator", "detector"))
        settle_s = camera.detector.settling_time_s()
        rate_hz = rate_hz or fastest_hz(camera.modulator, camera.detector, settle_s)
        pace = Pace(settle_s, rate_hz=rate_hz)
        self.batches = Batches(camera.modulator, camera.detector, pace, Control(stop))

    def assert_takes(self, masks, following=None):
        readings = self.batches.take(masks, following)
        expected = abs(self.bench.beam.virtual.read_many(masks))
        np.testing.assert_allclose(abs(readings.signals), expected, 0, 0.005 * np.median(expected))
        return readings


@pytest.fixture
def rig(served, connect):
    def start(modulator, detector, *faults, keys=None, rate_hz=None, stop=None, **options):
        tables = {"detector": QUICK.get(detector, {})}
        tables |= {name: tables.get(name, {}) | more for name, more in (keys or {}).items()}
        bench = served(*faults, modulator=modulator, detector=detector, tables=tables, **options)
        return Rig(bench, connect(bench), rate_hz, stop)

    return start


@pytest.mark.parametrize(("modulator", "detector"), list(product(MODULATORS, DETECTORS)))
def test_spoilt_pulse_voids_its_batch_or_does_no_harm(rig, modulator, detector):
    pair = rig(modulator, detector)
    pair.camera.modulator.show(MASKS[0])  # As the monitor leaves it.
    assert not pair.assert_takes(MASKS).flags.any()
    spoilt = (
        ["drop:1"],
        ["drop:30"],
        ["double:9"],
        ["delay:9"],
        ["delay:30"],
        ["drop:3", "double:25"],
    )
    for faults in spoilt:
        for fault in faults:
            pair.bench.inject(f"trigger:{fault}")
        try:
            pair.assert_takes(MASKS)
        except TriggerError:
            pair.assert_takes(MASKS)
        else:
            assert not faults[-1].startswith("drop")


def test_daq_notices_a_pulse_that_is_only_a_little_late(rig):
    pair = rig("alp", "nidaq", "trigger:delay:5", rate_hz=2000)
    pair.bench.beam.trigger.delay_periods = 0.1
    with pytest.raises(TriggerError, match="out of time"):
        pair.batches.take(MASKS)


def test_daq_reads_a_lock_in_s_two_outputs_and_flags_what_it_clips(rig):
    keys = {"channel": "Dev1/ai2", "quadrature_channel": "Dev1/ai3", "range_v": 2e-3}
    pair = rig("alp", "nidaq", keys={"detector": keys})
    assert np.angle(pair.assert_takes(MASKS).signals, deg=True) == pytest.approx(120)
    masks = np.stack([MASKS[0], np.ones((28, 28), np.int8), MASKS[1]])
    assert pair.batches.take(masks).flags.tolist() == [0, thzcam.Flag.OVERLOAD, 0]


def test_sr830_blames_only_the_readings_that_it_clipped(rig):
    pair = rig("alp", "sr830", keys={"detector": {"sensitivity_v": 2e-3}})
    masks = np.stack([MASKS[0], np.ones((28, 28), np.int8), MASKS[1]])
    assert pair.batches.take(masks).flags.tolist() == [0, thzcam.Flag.OVERLOAD, 0]


@pytest.mark.parametrize("detector", ["sr830", "sr860"])
def test_lost_reference_flags_its_own_batch_only(rig, detector):
    pair = rig("alp", detector, "detector:unlock:5")
    assert (pair.batches.take(MASKS).flags == thzcam.Flag.UNLOCKED).all()
    assert not pair.batches.take(MASKS).flags.any()


@pytest.mark.parametrize("detector", ["sr830", "sr860"])
def test_lost_status_voids_the_batch_and_spoilt_data_are_read_again(rig, detector):
    pair = rig("alp", detector, "detector:missing:5", timeout_s=0.25)
    with pytest.raises(TriggerError, match="lost the status"):
        pair.batches.take(MASKS)
    answer, spoilt = pair.detector.answer, []

    def with_a_stray_byte(request):
        reply = answer(request)
        if len(reply) > 100 and not spoilt:
            spoilt.append(reply := reply[:20] + b"1" + reply[20:])
        return reply

    pair.detector.answer = with_a_stray_byte
    pair.batches.passes = 1
    pair.assert_takes(MASKS)
    assert spoilt


@pytest.mark.parametrize(("detector", "count"), [("sr830", 140), ("sr860", 1100)])
def test_buffer_is_read_in_several_parts_on_a_serial_line(rig, detector, count):
    pair = rig("alp", detector, use_terminals=HAS_TERMINALS)
    pair.batches.passes, pair.detector.block_end = 1, ""
    pair.assert_takes(bernoulli((28, 28), count))


def test_sr830_s_buffer_is_set_up_whatever_the_last_user_left(rig):
    pair = rig("alp", "sr830")
    pair.detector.panel["TSTR"], pair.detector.by_channel["DDEF", 1] = 1, "1,0"
    pair.assert_takes(MASKS)


def test_dlpc900_replays_a_batch_without_uploading_it(rig):
    pair = rig("dlpc900", "sr860")
    for masks in (MASKS, MASKS.copy(), MASKS[::-1], MASKS[::-1]):
        pair.assert_takes(masks)
    assert pair.modulator.memory.uploads == 2


def test_alp_uploads_while_it_plays_and_makes_room_when_it_is_full(served, connect):
    bench = served(modulator="alp", detector="nidaq")
    (library := bench.instruments["modulator"]).memory = 70
    pair, sets = Rig(bench, connect(bench)), bernoulli((28, 28), 120).reshape(4, 30, 28, 28)
    assert pair.batches.capacity == 35
    for number in range(3):
        pair.assert_takes(sets[number], following=sets[number + 1])
        assert library.pictures_put == 1 + 30 * (number + 2)
    pair.assert_takes(sets[2])
    pair.assert_takes(sets[3])
    assert library.pictures_put == 1 + 120


@pytest.mark.parametrize("display_px", [(1050, 1400), (1080, 1920)])
def test_alp_s_rows_are_padded_as_each_dmd_needs(served, connect, display_px):
    bench = served(modulator="alp")
    bench.instruments["modulator"].display_px = display_px
    camera = connect(bench)
    camera.modulator.show(MASKS[0])
    assert np.array_equal(bench.beam.virtual.mask, MASKS[0])
    camera.close()
    assert bench.beam.virtual.mask.all()  # No light is on the wafer.
    assert not bench.instruments["modulator"].allocated


@pytest.mark.parametrize("modulator", MODULATORS)
def test_stop_halts_a_sequence_that_would_play_for_a_minute(rig, modulator):
    pair = rig(modulator, "nidaq", rate_hz=0.5, stop=lambda: pair.bench.beam.trigger.events)
    with pytest.raises(StoppedError):
        pair.batches.take(MASKS)
    assert not pair.modulator.running
    assert pair.camera.detector.read().flags == 0


@pytest.mark.parametrize("modulator", MODULATORS)
def test_cable_that_inverts_is_allowed_for(rig, modulator):
    keys = {"modulator": {"invert_trigger": True}}
    rig(modulator, "sr860", "trigger:invert", keys=keys).assert_takes(MASKS)


@pytest.mark.parametrize(
    ("detector", "keys", "rate_hz", "refusal"),
    [
        ("sr830", {}, 512, "detector.*fastest is 477 "),
        ("sr860", {}, 10_000, "modulator.*fastest is 9520 "),
        ("sr860", {"time_constant_s": 0.01}, 5, "delay its trigger by 20 ms"),
        ("nidaq", {"sample_rate_hz": 10_000}, 5000, "detector.*fastest is 2000 "),
        ("multimeter", {}, 10, "detector cannot work by hardware triggers"),
    ],
)
def test_pace_that_cannot_be_kept_is_refused(rig, detector, keys, rate_hz, refusal):
    with pytest.raises(thzcam.InputError, match=refusal):
        rig("dlpc900", detector, keys={"detector": keys}, rate_hz=rate_hz)


def test_vendors_failures_are_named(served, tmp_path):
    bench = served(detector="nidaq", tables={"detector": {"channel": "Dev1/ai9"}})
    with pytest.raises(thzcam.DeviceError, match="NI-DAQmx failed: Physical channel"):
        thzcam.Camera.open(bench.path)
    assert not bench.instruments["detector"].tasks
    with pytest.raises(thzcam.DeviceError, match=r"library for ALP-4\.3 did not load"):
        ALP(library_folder=str(tmp_path))


def test_daq_buffer_that_overflowed_voids_the_batch(rig):
    pair = rig("alp", "nidaq", keys={"detector": {"timeout_s": 0.2}})
    pair.modulator.AlpProjWait = lambda device: time.sleep(0.25) or 0
    with pytest.raises(TriggerError, match="overflowed"):
        pair.batches.take(MASKS)


@pytest.mark.parametrize(
    ("module", "connect_to"), [("ALP4", ALP), ("nidaqmx", lambda: NIDAQ("Dev1/ai0"))]
)
def test_vendor_s_package_that_is_missing_is_named(monkeypatch, module, connect_to):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(thzcam.DeviceError, match=f"pip install {module}"):
        connect_to()
