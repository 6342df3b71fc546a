"""The steps of the bench check, in order."""

import math
from collections.abc import Iterator

import numpy as np

from thzcam.acquisition.batches import fastest_hz
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Modulator
from thzcam.control import Control, OnProgress, Stop
from thzcam.errors import DeviceError, InputError, StoppedError
from thzcam.validation import Positive, checked
from thzcam.workflows.check import batch_tests, verdicts
from thzcam.workflows.check.advice import Conditions, RunAdvice
from thzcam.workflows.check.probe import (
    NOISE_READINGS,
    RIPPLE_POSITIONS,
    RIPPLE_READINGS,
    DetectorResponse,
    Probe,
)
from thzcam.workflows.check.report import BenchReport, Finding

DEFAULT_S = 120.0  # The default run, at a lock-in's usual wait of 0.3 s.
_LATENCY_S = 0.4  # Video projectors lag by up to a few frames.
Found = Finding | Conditions


@checked()
def check_bench(
    camera: Camera,
    *,
    move_stage: bool = False,
    longest_latency_s: Positive = _LATENCY_S,
    seconds: Positive = DEFAULT_S,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> BenchReport:
    """Measure the signal, noise, modulation depth, polarity, and the settling or the trigger.

    With `move_stage`, also the echo's ripple: the stage goes half a wavelength, and back.
    `longest_latency_s` is how long to wait for a projector that is slower than the bench file says.
    The report's `advice` is the best run in `seconds`, of a sample like the one in the beam.
    """
    findings: list[Finding] = []
    advice = None
    control = Control(stop, on_progress)
    with camera.exclusively(), control.catching_ctrl_c():
        try:
            findings += _identities(camera)
            probe = Probe(camera, control, _further_readings(camera, move_stage), longest_latency_s)
            for found in _measured(camera, probe, move_stage):
                if isinstance(found, Conditions):
                    advice = found.best_run(seconds)
                    findings.append(Finding(f"Best run in {seconds:g} s", str(advice)))
                else:
                    findings.append(found)
        except StoppedError:
            remedy = "Run it again to the end." + " The stage stays where it stopped." * move_stage
            findings.append(Finding("Check", "stopped", False, remedy))
        except DeviceError as error:
            findings.append(Finding("Check", "an instrument failed", False, error.problem))
    return BenchReport(findings, advice)


@checked()
def advise(
    camera: Camera,
    seconds: Positive = DEFAULT_S,
    *,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> RunAdvice:
    """Measure the noise with the sample in the beam, and give the best run in `seconds`."""
    control = Control(stop, on_progress)
    with camera.exclusively(), control.catching_ctrl_c():
        probe = Probe(camera, control, NOISE_READINGS * bool(camera.timing.rate_hz), _LATENCY_S)
        response = probe.response()
        if not (signal := verdicts.signal(response, camera.detector.units)).ok:
            raise DeviceError(signal.advice)
        return _conditions(camera, probe.at_pace_of_run(response)).best_run(seconds)


def _conditions(camera: Camera, response: DetectorResponse) -> Conditions:
    optics, pace = camera.positioner.optics, camera.pace()
    # An intensity changes by twice the share that the field behind it does.
    snr = response.snr / math.sqrt(pace.averages) / (1 if optics.detection == "coherent" else 2)
    return Conditions(math.prod(optics.shape), snr, pace.period_s, camera.repeat_s())


def _identities(camera: Camera) -> Iterator[Finding]:
    bench = camera.bench
    for name, device in camera.devices.items():
        left_over = bench and not bench.simulated and bench.devices[name].driver == "sim"
        remedy = f"It is simulated, among real instruments. Correct driver in [{name}]."
        yield Finding.judged(name.capitalize(), device.identity(), not left_over, remedy)


def _further_readings(camera: Camera, move_stage: bool) -> int:
    ripple = RIPPLE_POSITIONS * RIPPLE_READINGS * (move_stage and camera.stage is not None)
    if camera.timing.rate_hz:
        return ripple + batch_tests.TRIGGERED_PASSES * len(batch_tests.CODE) + NOISE_READINGS
    return ripple + len(batch_tests.CODE) * _takes_batches(camera.modulator)


def _takes_batches(modulator: Modulator) -> bool:
    return type(modulator).prepare is not Modulator.prepare


def _measured(camera: Camera, probe: Probe, move_stage: bool) -> Iterator[Found]:
    response, optics, units = probe.response(), camera.positioner.optics, camera.detector.units
    yield verdicts.flags(probe.flags)
    yield (signal := verdicts.signal(response, units))
    if signal.ok:
        if limit := camera.detector.range_limit():
            yield verdicts.use_of_range(response, limit, units)
        yield verdicts.detection(response, optics)
        yield verdicts.depth(response, optics)
        yield verdicts.polarity(response, optics)
        yield from (_triggered if probe.pace.rate_hz else _stepped)(camera, probe, response)
    if (position_mm := camera.positioner.position_mm()) is None:
        return
    try:
        standoff_mm = camera.positioner.optics_at(position_mm).standoff_mm
    except InputError as error:
        yield Finding("Stand-off", "impossible", False, error.problem)
        return
    yield Finding("Stand-off", f"{standoff_mm:.3f} mm, with the stage at {position_mm:.3f} mm")
    if signal.ok and move_stage:
        yield _ripple(camera, probe, response, position_mm)
    elif signal.ok:
        advice = "To measure it, let the check move the stage by half a wavelength."
        yield Finding("Echo ripple", "not measured", True, advice)


def _stepped(camera: Camera, probe: Probe, response: DetectorResponse) -> Iterator[Found]:
    yield verdicts.noise(response, camera.detector.units)
    yield (settling := verdicts.settling(response))
    if settling.ok and _takes_batches(camera.modulator):
        yield batch_tests.order(probe, response)
    yield _conditions(camera, response)


def _triggered(camera: Camera, probe: Probe, response: DetectorResponse) -> Iterator[Found]:
    asked = f"{probe.pace.rate_hz:g} masks a second"
    try:
        probe.timed(single_pass=False)
    except InputError as error:
        yield Finding("Rate", asked, False, error.problem)
        return
    limit_hz = fastest_hz(camera.modulator, camera.detector, probe.pace.settle_s)
    yield Finding("Rate", f"{asked}, of at most {limit_hz:.7g}")
    yield (trigger := batch_tests.trigger(probe, response))
    if trigger.ok:
        yield verdicts.noise(response := probe.at_pace_of_run(response), camera.detector.units)
        yield _conditions(camera, response)


def _ripple(camera: Camera, probe: Probe, response: DetectorResponse, start_mm: float) -> Finding:
    positioner = camera.positioner
    away = positioner.travel.direction if positioner.travel else 1
    for direction in (away, -away):
        span_mm = direction * positioner.optics.wavelength_mm / 2
        positions_mm = start_mm + np.linspace(0, span_mm, RIPPLE_POSITIONS)
        if all(map(positioner.reaches, positions_mm)):
            open_reads_more = abs(response.open) > abs(response.closed)
            dark = response.closed if open_reads_more else response.open
            signals = probe.ripple(positions_mm, open_reads_more)
            return verdicts.ripple(signals, dark, positioner.optics)
    advice = "The stage needs half a wavelength of room within limits_mm."
    return Finding("Echo ripple", "not measured", False, advice)
