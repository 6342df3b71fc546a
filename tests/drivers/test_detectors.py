import math
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import pyvisa
from pyvisa_py.protocols.rpc import RPCError

import thzcam
from thzcam import Flag
from thzcam.readings.lockin_phase import signal_of
from thzcam_sim.emulators.lockins.rc_filter import RcFilter
from thzcam_sim.emulators.wires import HAS_TERMINALS

LOCKINS = ["sr830", "sr860"]


@pytest.mark.parametrize(("detector", "index"), [("sr830", 6), ("sr860", 8)])
def test_wait_follows_the_filter_that_is_read_back(served, connect, detector, index):
    bench = served(detector=detector, tables={"modulator": {"latency_ms": 7}})
    camera = connect(bench)
    bench.instruments["detector"].panel.update(OFLT=index, OFSL=3)  # 10 ms, 24 dB.
    assert camera.settle_s() == pytest.approx(0.007 + 13.06 * 0.01)


@pytest.mark.parametrize(("stage", "waited"), [(0, 4.61), (1, 6.64), (2, 8.41), (3, 10.05)])
def test_emulated_filter_settles_as_the_manual_says(stage, waited):
    rc = RcFilter(0.0, now_s=0.0)
    rc.input = 1.0
    for now_s in np.linspace(0, waited * 0.1, 5):
        rc.advance(now_s, 0.1)
    assert rc.stages[stage] == pytest.approx(0.99, abs=1e-4)


def test_reading_too_soon_gives_the_mask_before(served, connect):
    camera = connect(served(tables={"detector": {"time_constant_s": 30, "slope_db": 24}}))
    reading = camera.measurer(settle_ms=0)(np.ones((28, 28), np.int8))
    assert math.hypot(*reading[:2]) < 1e-4  # It would settle at 3.4e-3.


@pytest.mark.parametrize(
    ("detector", "key", "value", "advice"),
    [
        ("sr830", "time_constant_s", 0.02, "Try 0.01 or 0.03"),
        ("sr830", "time_constant_s", 1e-6, "Try 1e-05"),
        ("sr830", "time_constant_s", 100, "did not take time_constant_s = 100, and has 30"),
        ("sr830", "sensitivity_v", "1;*RST", "valid number"),
        ("sr860", "slope_db", 20, "Try 18 or 24"),
        ("sr860", "input_range_v", math.nan, "not a setting"),
        ("multimeter", "range_v", 2, "Try 1 or 10"),
        ("multimeter", "nplc", 0.06, "did not take nplc"),
    ],
)
def test_setting_that_cannot_be_taken_is_refused(served, detector, key, value, advice):
    bench = served(detector=detector, tables={"detector": {key: value}})
    with pytest.raises(thzcam.Error, match=advice):
        thzcam.Camera.open(bench.path)


def test_wrong_instrument_is_named(served):
    bench = served(detector="multimeter")
    text = bench.path.read_text().replace('"multimeter"', '"sr860"')
    bench.path.write_text(text.replace("nplc = 0.02", "").replace("rs232 = true", ""))
    with pytest.raises(thzcam.DeviceError, match="says that it is 'HEWLETT-PACKARD,34401A"):
        thzcam.Camera.open(bench.path)


def test_sr830_that_was_left_on_gpib_is_brought_back(served, connect):
    bench = served()
    bench.instruments["detector"].panel["OUTX"] = 1
    assert "SR830" in connect(bench).detector.identity()


@pytest.mark.parametrize(
    ("detector", "fault", "flag"),
    [
        *((detector, "overload", Flag.OVERLOAD) for detector in [*LOCKINS, "multimeter"]),
        *((detector, "unlock", Flag.UNLOCKED) for detector in LOCKINS),
    ],
)
def test_trouble_flags_its_own_reading_only(served, connect, tmp_path, detector, fault, flag):
    bench = served(f"detector:{fault}:6", detector=detector)
    bench.instruments["detector"].latched = 0b1111  # From before the run.
    if detector in LOCKINS:  # Which costs a second look at the first mask.
        bench.instruments["detector"].events = -1
    run = connect(bench).acquire(tmp_path / "run.h5", 8)
    assert run.status.tolist() == [1] * 5 + [1 | flag] + [1] * 6


def test_signal_beyond_the_sensitivity_is_flagged(served, connect, tmp_path):
    run = connect(served(tables={"detector": {"sensitivity_v": 2e-3}})).acquire(tmp_path / "r", 2)
    assert np.all(run.status[run.roles == thzcam.Role.OPEN_REFERENCE] & Flag.OVERLOAD)
    assert run.status[1] == Flag.TAKEN  # The closed mask after it is not blamed.


def test_time_constant_that_changes_by_itself_ends_the_run(served, connect, tmp_path):
    camera = connect(bench := served())
    lockin = bench.instruments["detector"]

    def change(*_):
        lockin.panel["OFLT"], lockin.latched = 4, 1 << 5

    with pytest.raises(thzcam.AcquisitionError, match="changed its time constant"):
        camera.acquire(tmp_path / "run.h5", 8, on_reading=change)


def test_signal_does_not_depend_on_the_phase_setting(served, connect, tmp_path):
    camera, signals = connect(bench := served()), []
    for phase_deg in (120, 30, -170):
        bench.instruments["detector"].panel["PHAS"] = phase_deg
        signals.append(abs(signal_of(camera.acquire(tmp_path / f"{phase_deg}.h5", 8))[0]))
    np.testing.assert_allclose(signals[1:], [signals[0]] * 2, atol=1e-5)


def test_resume_notices_a_turned_knob_but_not_a_wandering_chopper(served, connect, tmp_path):
    camera, path = connect(bench := served()), tmp_path / "run.h5"
    camera.acquire(path, 8, stop=lambda: True)
    panel = bench.instruments["detector"].panel
    panel.update(PHAS=45, FREQ=1003)
    with pytest.raises(thzcam.InputError, match=r": detector phase_deg was 0.0, is 45.0\. Set"):
        camera.resume(path)
    panel.update(PHAS=0)
    assert camera.resume(path).complete


def test_multimeter_is_handed_back_to_its_front_panel(served, connect):
    camera = connect(bench := served(detector="multimeter"))
    meter, heard = bench.instruments["detector"], Event()
    answer = meter.answer_line
    meter.answer_line = lambda line: heard.set() or "" if line == "SYST:LOC" else answer(line)
    camera.close()
    assert heard.wait(10)


@pytest.mark.parametrize(
    ("detector", "left_on"),
    [
        ("sr830", {("OEXP", 1): "10.00,0"}),
        ("sr860", {("COFA", 0): "1", ("COFP", 0): "10", ("CRAT", 1): "1"}),
    ],
)
def test_offset_and_ratio_of_the_last_user_are_cleared(
    served, connect, assert_on_own_masks, tmp_path, detector, left_on
):
    bench = served(detector=detector)
    bench.instruments["detector"].by_channel.update(left_on)
    run = connect(bench).acquire(tmp_path / "run.h5", 4)
    assert_on_own_masks(run, bench)
    assert detector == "sr830" or run.info.settings["detector"]["x_offset"] is False


def test_sr860_s_analogue_outputs_may_overload(served, connect, assert_on_own_masks, tmp_path):
    bench = served(detector="sr860", tables={"detector": {"sensitivity_v": 1e-6}})
    run = connect(bench).acquire(tmp_path / "run.h5", 4)
    assert run.usable.all()
    assert_on_own_masks(run, bench)


@pytest.fixture
def visa_sessions(monkeypatch):
    """Each VISA session that is opened, with the options that it was asked for."""
    sessions, open_resource = [], pyvisa.ResourceManager.open_resource

    def spy(manager, resource, **options):
        # A pseudo-terminal refuses parity.
        taken = {key: value for key, value in options.items() if key not in ("parity", "data_bits")}
        sessions.append((open_resource(manager, resource, **taken), options))
        return sessions[-1][0]

    monkeypatch.setattr(pyvisa.ResourceManager, "open_resource", spy)
    return sessions


def test_write_after_a_drain_has_the_whole_timeout(served, visa_sessions, connect, monkeypatch):
    timeouts_ms, write_raw = [], pyvisa.resources.MessageBasedResource.write_raw
    monkeypatch.setattr(
        pyvisa.resources.MessageBasedResource,
        "write_raw",
        lambda session, line: timeouts_ms.append(session.timeout) or write_raw(session, line),
    )
    connect(served(timeout_s=1.5))
    assert set(timeouts_ms) == {1500}


def test_failure_of_a_vxi11_call_is_retried(served, visa_sessions, connect):
    def fail(line):
        raise RPCError("wrong xid in reply")

    camera = connect(served())
    visa_sessions[0][0].write_raw = fail
    assert camera.detector.read().flags == 0
    assert len(visa_sessions) == 2


@pytest.mark.skipif(not HAS_TERMINALS, reason="no pseudo-terminals")
def test_multimeter_takes_its_parity_and_is_cleared_of_half_a_command(
    served, visa_sessions, connect
):
    bench = served(
        detector="multimeter", use_terminals=True, tables={"detector": {"parity": "even"}}
    )
    Path(bench.terminals["detector"]).write_bytes(b"VOLT:DC:NP")
    assert connect(bench).detector.read().flags == 0
    options = visa_sessions[0][1]
    assert (options["data_bits"], options["parity"].name) == (7, "even")
