from dataclasses import replace
from uuid import uuid4

import pytest

import thzcam
from thzcam.workflows.calibrating import measure_empty_beam, measure_target
from thzcam_calibration import calibrate
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings

ENTERED = thzcam.Optics((20, 20), 0.5, 0.856, standoff_mm=7.5, detector_mm=175.0)
TRUTH = {
    "standoff_mm": 6.0,
    "gain": -3e-7,
    "offset": 1e-5,
    "leak": 0.2 + 0.05j,
    "blur_mm": 0.2,
    "beam_waist_mm": 8.0,
    "beam_centre_mm": (0.6, -0.4),
    "beam_tilt_deg": (-1.5, 0.8),
    "beam_radius_mm": 150.0,
    "detector_mode_mm": 9.0,
}
FAULTS = {
    "shift_mm": (0.5, -1 / 3),
    "rotation_deg": -3.0,
    "phase_deg": -50.0,
    "drift": 0.04,
    "lag": 0.2,
    "spike_rate": 0.02,
    "echo": (0.03, -0.04),
}


class Lab:
    """A small bench with every fault, whose stand-off was entered a quarter too long."""

    entered, truth = ENTERED, replace(ENTERED, **TRUTH)

    def __init__(self, folder):
        self.folder = folder

    def path(self):
        return self.folder / f"{uuid4()}.h5"

    def camera(self, entered=None, truth=None, **sim):
        settings = SimSettings(optics=TRUTH | (truth or {}), **FAULTS | {"scene": "target"} | sim)
        return simulated_camera(replace(ENTERED, **entered or {}), settings)

    def run(self, count=300, **bench):
        with self.camera(**bench) as camera:
            return camera.acquire(self.path(), count)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="session")
def target_run(lab):
    with lab.camera() as camera:
        return measure_target(camera, lab.path())[0]


@pytest.fixture(scope="session")
def fit(target_run):
    return calibrate(target_run)


@pytest.fixture(scope="session")
def rough(lab):
    """Runs of the target and of the empty beam, with ripple and saturation, and the truth."""
    with lab.camera(ripple=0.25, truth={"saturation": 0.03}) as camera:
        empty = measure_empty_beam(camera, lab.folder, 300)
        target = measure_target(camera, lab.path(), count=300)[0]
        return target, empty, virtual_bench_of(camera).optics


@pytest.fixture(scope="session")
def rough_fit(rough):
    return calibrate(rough[0], empty=rough[1].path)


@pytest.fixture(scope="session")
def failed_fit(lab):
    return calibrate(lab.run(scene="blocked"))


@pytest.fixture(scope="session")
def finds():
    """Whether a fit has a stand-off right, within an error bar that says something."""

    def check(fit, standoff_mm=TRUTH["standoff_mm"], within_mm=0.1):
        error_mm = fit.errors["standoff_mm"]
        return error_mm < within_mm and abs(fit.optics.standoff_mm - standoff_mm) < 4 * error_mm

    return check
