import json
import time
from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.workflows.check import check_bench
from thzcam_sim.devices import simulated_camera
from thzcam_sim.settings import SimSettings


def problems(camera, **options):
    report = check_bench(camera, **{"longest_latency_s": 0.01} | options)
    assert " --" not in str(report)  # The window shows it too, and has no flags.
    found = {f.name: f"{f.value}. {f.advice}" for f in report.findings if not f.ok}
    assert report.ok == (not found)
    return found


@pytest.mark.parametrize("bench", ["sim", "sim:triggered"])
def test_good_bench_passes_and_its_stage_stays_put(bench):
    progress = []
    with thzcam.Camera.open(bench) as camera:
        camera.stage.move_to = None
        assert not problems(camera, on_progress=lambda *step: progress.append(step))
    assert progress == sorted(progress)
    assert progress[-1][0] == progress[-1][1] == progress[0][1]


@pytest.mark.parametrize(
    ("settings", "name", "words"),
    [
        ({"scene": "blocked"}, "Signal", "hardly change"),
        ({"snr": 20}, "Noise", "time constant"),
        ({"optics": {"leak": 0.8}}, "Modulation depth", "36%"),
        ({"lag": 0.15}, "Settling time", "settle_ms"),
        ({"optics": {"chopped": "projector"}}, "Polarity", "correct chopped"),
        ({"echo": (0.1, 0)}, "Echo ripple", "cancel the echo"),
    ],
)
def test_each_fault_is_found_alone(optics, settings, name, words):
    camera = simulated_camera(optics, SimSettings(**settings))
    found = problems(camera, move_stage=True)
    assert list(found) == [name]
    assert words in found[name]
    assert camera.stage.position_mm() == 10


@pytest.mark.parametrize("chopped", ["source", "projector"])
@pytest.mark.parametrize("stated", ["source", "projector"])
def test_inverted_masks_are_found_even_if_a_second_mistake_hides_them(optics, chopped, stated):
    settings = SimSettings(optics={"chopped": chopped})
    camera = simulated_camera(replace(optics, chopped=stated), settings)
    camera.modulator.show = lambda mask: camera.modulator.virtual.show(1 - mask)
    assert "Switch light_blocks" in problems(camera)["Polarity"]


def test_projector_that_is_slower_than_stated_is_found(optics):
    camera = simulated_camera(optics)
    read, shown = camera.detector.read, []

    def read_late():
        long_ago = [mask for mask, at_s in shown if time.perf_counter() - at_s > 0.2]
        if long_ago:
            camera.detector.virtual.show(long_ago[-1])
        return read()

    camera.modulator.show = lambda mask: shown.append((mask, time.perf_counter()))
    camera.detector.read = read_late
    assert "latency_ms" in problems(camera, longest_latency_s=0.8)["Settling time"]


def test_overload_failure_and_stop_are_findings(optics):
    camera = simulated_camera(optics)
    assert "stopped" in problems(camera, stop=lambda: True)["Check"]
    read = camera.detector.read
    camera.detector.read = lambda: read()._replace(flags=thzcam.Flag.OVERLOAD)
    assert "less sensitive" in problems(camera)["Flags"]
    camera.detector.read = lambda: thzcam.Reading(float("nan"))
    assert "nan" in problems(camera)["Check"]


def test_command_fails_if_anything_needs_fixing(cli):
    status, printed = cli("check", "sim", "--json")
    report = json.loads(printed)
    assert (status, report["ok"]) == (0, True)
    assert report["findings"][0].keys() == {"name", "value", "ok", "advice"}
    status, printed = cli("check", "sim:blocked")
    assert (status, "FIX  Signal" in printed) == (1, True)


@pytest.mark.parametrize(("range_v", "advised"), [(1.0, True), (0.005, False)])
def test_signal_that_is_tiny_for_its_range_gets_advice(optics, range_v, advised):
    camera = simulated_camera(replace(optics, gain=1e-7))
    camera.detector.range_limit = lambda: range_v
    report = check_bench(camera, longest_latency_s=0.01)
    (finding,) = (finding for finding in report.findings if finding.name == "Range")
    assert (report.ok, "tiny" in finding.advice) == (True, advised)


def test_stop_sends_the_stage_nowhere_else(optics):
    camera, moves = simulated_camera(optics), []
    camera.stage.move_to = moves.append
    found = problems(camera, move_stage=True, stop=lambda: len(moves) == 3)
    assert ("stays where it stopped" in found["Check"], len(moves)) == (True, 3)


def receiver(optics, stated, scene="stencil", echo=0.0, **truth):
    """A camera whose detector follows the optical model, with a noise of 1/3000."""
    camera = simulated_camera(replace(optics, detection=stated), SimSettings(scene))
    virtual, rng = camera.detector.virtual, np.random.default_rng(0)
    true, sample = replace(optics, **truth), virtual.truth()
    noise = abs(true.predict(np.ones((1, 28, 28)), sample)[0]) / 3000

    def read():
        bounce = 1 + echo * np.exp(4j * np.pi * virtual.position_mm / optics.wavelength_mm)
        signal = true.predict(virtual.mask[None], sample)[0] * bounce * np.exp(1j)
        return signal + noise * complex(*rng.standard_normal(2))

    camera.detector.read = read
    return camera


@pytest.mark.parametrize("scene", ["stencil", "target"])
@pytest.mark.parametrize("true", ["coherent", "field"])
@pytest.mark.parametrize("stated", ["coherent", "field"])
def test_field_is_told_from_intensity(optics, scene, true, stated):
    found = problems(receiver(optics, stated, scene, detection=true), move_stage=True)
    assert list(found) == ["Detection"] * (true != stated)


def test_detector_that_is_linear_but_called_coherent_gets_advice(optics):
    camera = receiver(optics, "coherent", detection="bucket", standoff_mm=0.0)
    report = check_bench(camera, longest_latency_s=0.01)
    assert report.ok
    assert '"bucket" or "field"' in str(report)


@pytest.mark.parametrize(
    ("truth", "name", "words"),
    [({"leak": 0.8}, "Modulation depth", "36%"), ({"echo": 0.025}, "Echo ripple", "±5.0%")],
)
def test_depth_and_ripple_of_a_field_are_those_of_its_intensity(optics, truth, name, words):
    found = problems(receiver(optics, "field", detection="field", **truth), move_stage=True)
    assert (list(found), words in found[name]) == ([name], True)
