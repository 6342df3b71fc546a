"""Clients that others wrote talk to the emulators, so the two sides share no mistake."""

import tomllib
from contextlib import closing

import numpy as np
import pytest
from pymeasure.instruments.hp import HP34401A
from pymeasure.instruments.srs import SR830, SR860
from qcodes.instrument_drivers import stanford_research
from zaber_motion import BadDataException
from zaber_motion.ascii import Connection

from thzcam.optics.masks import bernoulli


@pytest.fixture
def pymeasure_client(served):
    clients = []

    def start(kind, detector, reply_end):
        bench = served(detector=detector)
        with bench.beam.changing() as virtual:
            virtual.show(np.ones((28, 28), np.int8))
        resource = tomllib.loads(bench.path.read_text())["detector"]["resource"]
        ends = {"read_termination": reply_end, "write_termination": "\n"}
        clients.append(kind(resource, visa_library="@py", timeout=10_000, **ends))
        return clients[0], bench.instruments["detector"], virtual.steady_signal()

    yield start
    clients[0].adapter.close()


def test_pymeasure_drives_the_sr830(pymeasure_client):
    lockin, emulator, volts = pymeasure_client(SR830, "sr830", "\r")
    lockin.time_constant, lockin.filter_slope, lockin.sensitivity = 1e-5, 6, 5e-3
    lockin.phase = 120
    assert "SR830" in lockin.id
    assert (lockin.time_constant, lockin.filter_slope, lockin.sensitivity) == (1e-5, 6, 5e-3)
    assert (emulator.time_constant_s(), emulator.clip(1)) == pytest.approx((1e-5, 1.09 * 5e-3))
    assert lockin.snap("X", "Y") == pytest.approx([volts, 0], abs=1e-5)
    assert not lockin.is_out_of_range()
    lockin.sensitivity = 1e-3
    assert lockin.x == pytest.approx(1.09e-3)
    assert lockin.is_out_of_range()


@pytest.fixture
def qcodes_client(served, closing_all):
    def start(kind, detector, **options):
        bench = served(detector=detector)
        with bench.beam.changing() as virtual:
            virtual.show(np.ones((28, 28), np.int8))
        resource = tomllib.loads(bench.path.read_text())["detector"]["resource"]
        client = closing_all(closing(kind(detector, resource, visalib="@py", **options)))
        return client, bench, virtual.steady_signal()

    return start


@pytest.mark.filterwarnings("ignore:Parameter ch._databuffer")
def test_qcodes_drives_the_sr830(qcodes_client):
    lockin, _, volts = qcodes_client(stanford_research.SR830, "sr830", terminator="\r")
    lockin.time_constant(1e-5)
    lockin.phase(120)
    assert (lockin.time_constant(), lockin.ch1_display()) == (1e-5, "X")
    assert lockin.snap("x", "y") == pytest.approx([volts, 0], abs=1e-5)


def test_qcodes_captures_one_sample_for_each_trigger_from_the_sr860(qcodes_client):
    lockin, bench, _ = qcodes_client(stanford_research.SR860, "sr860")
    lockin.time_constant(1e-6)
    lockin.buffer.capture_config("X,Y")
    lit = bernoulli((28, 28), 5) == 0

    def play():
        lockin.buffer.capture_status()  # By which it has started.
        bench.beam.play(lit, 1e-3, (0, 5e-4), lit[-1])

    captured = lockin.buffer.capture_one_sample_per_trigger(5, play)
    expected = bench.beam.virtual.read_many((~lit).view(np.int8))
    np.testing.assert_allclose(captured["X"] + 1j * captured["Y"], expected, 1e-5)


def test_pymeasure_drives_the_sr860(pymeasure_client):
    lockin, emulator, volts = pymeasure_client(SR860, "sr860", "\n")
    lockin.time_constant, lockin.sensitivity = 3e-6, 1e-3
    assert (lockin.time_constant, lockin.sensitivity) == (3e-6, 1e-3)
    assert (emulator.time_constant_s(), emulator.panel["SCAL"]) == pytest.approx((3e-6, 9))
    assert (lockin.magnitude, lockin.theta) == pytest.approx((volts, 120), rel=1e-3)
    assert np.hypot(*lockin.snap("X", "Y")) == pytest.approx(volts, rel=1e-3)


@pytest.mark.filterwarnings("ignore:It is not known whether")
def test_pymeasure_drives_the_multimeter(pymeasure_client):
    meter, _, volts = pymeasure_client(HP34401A, "multimeter", "\r\n")
    meter.remote_control_enabled = True
    meter.nplc = 0.2
    assert (meter.function_, meter.nplc) == ("DCV", 0.2)
    assert meter.reading == pytest.approx(volts)
    assert meter.check_errors() == []


def test_zaber_s_own_library_drives_the_stage(served):
    bench = served(stage="zaber")
    with Connection.open_tcp("127.0.0.1", bench.ports["stage"]) as connection:
        (device,) = connection.detect_devices(identify_devices=False)  # That would go online.
        connection.default_request_timeout = 10_000  # Not sooner: detection always waits it out.
        axis = device.get_axis(1)
        axis.home()
        axis.move_absolute(100_000)
        axis.move_relative(-20_000)
        assert axis.get_position() == 80_000
        assert bench.beam.virtual.position_mm == pytest.approx(3.81)
        with pytest.raises(BadDataException):
            axis.move_absolute(-1)
