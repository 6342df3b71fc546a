"""The steps of the bench check, in order."""

from collections.abc import Callable, Iterator

import numpy as np

from thzcam.acquisition.camera import Camera
from thzcam.control import Control, Stop
from thzcam.errors import DeviceError, InputError, StoppedError
from thzcam.workflows.check import verdicts
from thzcam.workflows.check.probe import RIPPLE_POSITIONS, Probe, Survey
from thzcam.workflows.check.report import BenchReport, Finding


def check_bench(
    camera: Camera,
    *,
    move_stage: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
    stop: Stop = None,
) -> BenchReport:
    """Measure the signal, noise, modulation depth, polarity and settling time.

    With `move_stage`, also the echo's ripple: the stage goes half a wavelength, and back.
    """
    findings: list[Finding] = []
    with camera.exclusively(), (stopping := Control(stop)).catching_ctrl_c():
        try:
            findings += _identities(camera)
            probe = Probe(camera, move_stage and camera.stage is not None, on_progress, stopping)
            for finding in _measured(camera, probe, move_stage):
                findings.append(finding)
        except StoppedError:
            findings.append(Finding("Check", "stopped", False, "Run it again to the end."))
        except DeviceError as error:
            findings.append(Finding("Check", "an instrument failed", False, str(error)))
    return BenchReport(findings)


def _identities(camera: Camera) -> Iterator[Finding]:
    bench = camera.bench
    for name, device in camera.devices.items():
        left_over = bench and not bench.simulated and bench.devices[name].driver == "sim"
        remedy = f"It is simulated, among real instruments. Correct driver in [{name}]."
        yield Finding.judged(name.capitalize(), device.identity(), not left_over, remedy)


def _measured(camera: Camera, probe: Probe, move_stage: bool) -> Iterator[Finding]:
    survey, optics, units = probe.survey(), camera.positioner.optics, camera.detector.units
    yield verdicts.flags(survey)
    yield (signal := verdicts.signal(survey, units))
    if signal.ok:
        yield verdicts.noise(survey, units)
        yield verdicts.depth(survey, optics)
        yield verdicts.polarity(survey, optics)
        yield verdicts.settling(survey)
    if (position_mm := camera.positioner.position_mm()) is None:
        return
    try:
        standoff_mm = camera.positioner.optics_at(position_mm).standoff_mm
    except InputError as error:
        yield Finding("Stand-off", "impossible", False, str(error))
        return
    yield Finding("Stand-off", f"{standoff_mm:.3f} mm, with the stage at {position_mm:.3f} mm")
    if signal.ok and move_stage:
        yield _ripple(camera, probe, survey, position_mm)
    elif signal.ok:
        advice = "To measure it, let the stage move by half a wavelength: thzcam check --move-stage"
        yield Finding("Echo ripple", "not measured", True, advice)


def _ripple(camera: Camera, probe: Probe, survey: Survey, start_mm: float) -> Finding:
    positioner = camera.positioner
    away = positioner.travel.direction if positioner.travel else 1
    for direction in (away, -away):
        span_mm = direction * positioner.optics.wavelength_mm / 2
        positions_mm = start_mm + np.linspace(0, span_mm, RIPPLE_POSITIONS)
        if all(map(positioner.reaches, positions_mm)):
            open_reads_more = abs(survey.open) > abs(survey.closed)
            dark = survey.closed if open_reads_more else survey.open
            return verdicts.ripple(probe.ripple(positions_mm, open_reads_more), dark)
    advice = "The stage needs half a wavelength of room within limits_mm."
    return Finding("Echo ripple", "not measured", False, advice)
