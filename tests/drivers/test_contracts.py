"""One contract for each kind of device, on the simulator and on every real driver."""

from contextlib import closing

import numpy as np
import pytest

import thzcam
from thzcam.acquisition.batches import Batches
from thzcam.acquisition.bench import Bench
from thzcam.acquisition.timed import Pace
from thzcam.control import Control
from thzcam.optics.masks import bernoulli
from thzcam_drivers.layout import Layout
from thzcam_drivers.sr830 import SR830
from thzcam_sim.bench import VirtualBench
from thzcam_sim.devices import SimulatedModulator, simulated_camera
from thzcam_sim.emulators import serve

MODULATORS = ["sim", "dlpc900", "alp", "screen"]
DETECTORS = ["sim", "sr830", "sr860", "multimeter", "nidaq"]
STAGES = ["sim", "zaber", "newport"]


@pytest.fixture
def device(served, closing_all):
    """Opens one device; gives it, its beam if it has one, and what changes the mask there."""

    def open_device(table, driver):
        if driver == "sim":
            bench = Bench.load("sim")
            virtual = VirtualBench.of(bench)
            show = virtual.show
        else:
            emulated = served(**({} if driver == "screen" else {table: driver}))
            bench, virtual = Bench.load(emulated.path), emulated.beam.virtual

            def show(mask):
                with emulated.beam.changing():
                    virtual.show(mask)

        if driver == "screen":
            text = bench.text.split("[modulator]")[0] + '[modulator]\ndriver = "screen"\nscreen = 0'
            bench = Bench.parse(text, bench.folder)
        return closing_all(closing(bench.driver(table).from_bench(bench, table))), virtual, show

    return open_device


def check_any_device(opened):
    assert opened.identity().strip()
    assert opened.settings() == opened.settings()
    opened.close()
    opened.close()


@pytest.mark.parametrize("driver", MODULATORS)
def test_modulator_shows_masks_prepared_or_not(device, driver):
    modulator, virtual, _ = device("modulator", driver)
    masks = bernoulli((28, 28), 6)
    modulator.prepare(masks[:4])
    for mask in masks[[0, 1, 1, 5, 2, 3, 4, 0]]:
        modulator.show(mask)
        # No virtual wafer stands before a screen: test_screen.py looks at its pixels.
        assert driver == "screen" or np.array_equal(virtual.mask, mask)
    assert 0 <= modulator.latency_s() < 1
    check_any_device(modulator)


@pytest.mark.parametrize("driver", DETECTORS)
def test_detector_reads_the_beam_after_its_own_settling_time(device, driver):
    detector, virtual, show = device("detector", driver)
    modulator = SimulatedModulator(virtual)
    modulator.show = show
    batches = Batches(modulator, detector, Pace(detector.settling_time_s(), averages=2), Control())
    for mask in bernoulli((28, 28), 4):
        readings = batches.take(mask[None])
        assert abs(readings.signals) == pytest.approx([virtual.steady_signal()], rel=0.015)
        assert not readings.flags.any()
    assert detector.units == "V"
    check_any_device(detector)


@pytest.mark.parametrize("driver", STAGES)
def test_stage_stays_put_until_asked_and_returns_on_arrival(device, driver):
    stage, virtual, _ = device("stage", driver)
    assert stage.position_mm() == pytest.approx(10, abs=1e-3)
    stage.stop()
    for goal_mm in (12.345, 12.345, 3.0):
        stage.move_to(goal_mm)
        assert [stage.position_mm(), virtual.position_mm] == pytest.approx([goal_mm] * 2, abs=1e-3)
    stage.home()
    assert stage.position_mm() == pytest.approx(virtual.position_mm, abs=1e-3)
    check_any_device(stage)


@pytest.mark.parametrize(
    "call",
    [
        lambda: SR830(8),
        lambda: Layout(cell_px="large"),
        lambda: simulated_camera("sim"),
        lambda: serve("bench.toml", detector=None).__enter__(),
        lambda: serve("bench.toml", faults="trigger:drop").__enter__(),
    ],
)
def test_wrong_type_from_a_script_is_refused_before_anything_is_opened(call):
    with pytest.raises(thzcam.InputError, match="cannot be"):
        call()
