import time
from dataclasses import replace

import pytest

import thzcam
from thzcam.workflows.check import check_bench, probe
from thzcam_sim.devices import simulated_camera
from thzcam_sim.settings import SimSettings


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(probe, "_LONGEST_LATENCY_S", 0.01)


def problems(camera, **options):
    report = check_bench(camera, **options)
    found = {f.name: f"{f.value}. {f.advice}" for f in report.findings if not f.ok}
    assert report.ok == (not found)
    return found


def test_good_bench_passes_and_its_stage_stays_put():
    progress = []
    with thzcam.Camera.open("sim") as camera:
        camera.stage.move_to = None
        report = check_bench(camera, on_progress=lambda *step: progress.append(step))
    assert report.ok
    assert "--move-stage" in str(report)
    assert progress[-1] == (len(progress), len(progress))


@pytest.mark.parametrize(
    ("settings", "name", "words"),
    [
        ({"scene": "blocked"}, "Signal", "hardly change"),
        ({"snr": 20}, "Noise", "time constant"),
        ({"optics": {"leak": 0.8}}, "Modulation depth", "36%"),
        ({"lag": 0.15}, "Settling time", "settle_ms"),
        ({"optics": {"chopped": "projector"}}, "Polarity", "correct chopped"),
        ({"echo": (0.1, 0)}, "Echo ripple", "--cancel-echo"),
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


def test_projector_that_is_slower_than_stated_is_found(optics, monkeypatch):
    monkeypatch.setattr(probe, "_LONGEST_LATENCY_S", 0.8)
    camera = simulated_camera(optics)
    read, shown = camera.detector.read, []

    def read_late():
        long_ago = [mask for mask, at_s in shown if time.perf_counter() - at_s > 0.2]
        if long_ago:
            camera.detector.virtual.show(long_ago[-1])
        return read()

    camera.modulator.show = lambda mask: shown.append((mask, time.perf_counter()))
    camera.detector.read = read_late
    assert "latency_ms" in problems(camera)["Settling time"]


def test_overload_failure_and_stop_are_findings(optics):
    camera = simulated_camera(optics)
    assert "stopped" in problems(camera, stop=lambda: True)["Check"]
    read = camera.detector.read
    camera.detector.read = lambda: read()._replace(flags=thzcam.Flag.OVERLOAD)
    assert "less sensitive" in problems(camera)["Flags"]
    camera.detector.read = lambda: thzcam.Reading(float("nan"))
    assert "nan" in problems(camera)["Check"]


def test_command_fails_if_anything_needs_fixing(cli):
    assert cli("check", "sim")[0] == 0
    status, printed = cli("check", "sim:blocked")
    assert (status, "FIX  Signal" in printed) == (1, True)
