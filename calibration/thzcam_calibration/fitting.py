"""`calibrate`: from runs of a known target to a `Fit`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from thzcam.control import Control, OnProgress, Stop, checkpoint
from thzcam.notes import Note
from thzcam.optics.description import Distance
from thzcam.optics.model import Optics
from thzcam.optics.parameters import Parameters, Space
from thzcam.readings.sources import Runs, as_runs
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.validation import valid
from thzcam_calibration.fit import Fit
from thzcam_calibration.measurement import Measurement
from thzcam_calibration.numerics.beam import with_empty_beam, with_target_alone
from thzcam_calibration.numerics.model import Model
from thzcam_calibration.numerics.polishing import Solution
from thzcam_calibration.numerics.solving import STAGES, refine, scan, solve
from thzcam_calibration.numerics.space import space_of
from thzcam_calibration.numerics.uncertainty import Uncertainty, assess
from thzcam_calibration.targets import Target, TargetSource
from thzcam_calibration.verdict import NOT_EMPTY, doubts, why_undetermined


def calibrate(
    run: Runs,
    target: TargetSource = None,
    *,
    empty: Run | StrPath | None = None,
    guess_mm: float | None = None,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> Fit:
    """Fit the bench to one run of `target`, or jointly to runs at several stand-offs.

    `target` is a transmission that fills the field of view: an array on the camera's grid or a
    finer one, a picture file, or None for the standard target. The first run's stand-off, or
    `guess_mm` in its place, is a rough guess. The distances between the runs are taken as exact.
    `empty` is a run with nothing in the holder, with which the beam's ripple is measured.
    """
    runs, guess_mm = as_runs(run), valid("guess_mm", guess_mm, Distance | None)
    measurement = Measurement(runs, guess_mm)
    with_empty = None if empty is None else Measurement(runs, guess_mm, as_runs([empty])[0])
    model = Model(measurement, Target.load(target, measurement.optics))
    with Control(stop, on_progress).in_force():
        return _calibrate(model, with_empty, space_of(measurement.optics))


def _calibrate(model: Model, with_empty: Measurement | None, space: Space) -> Fit:
    measurement, minima = model.measurement, solve(model, space)
    refined = refine(minima[0], space)
    checkpoint((STAGES - 2, STAGES))
    joint = with_empty and with_empty_beam(refined, with_empty, space)
    solution, space = joint or with_target_alone(refined, space)
    checkpoint((STAGES - 1, STAGES))
    uncertainty = assess(solution, minima, refined, space)
    fit = _fit(solution, space, uncertainty)
    if with_empty and not joint:
        fit.warnings.append(NOT_EMPTY)
    if reason := why_undetermined(solution, space, uncertainty):
        fit = replace(
            fit,
            optics=measurement.optics,
            circumstances={},
            errors={name: np.full(np.shape(e), np.inf).tolist() for name, e in fit.errors.items()},
            warnings=[Note(f"The stand-off is not determined: {reason}", "undetermined")],
            standoffs_mm=[space.entered.standoff_mm + mm for mm in measurement.travels_mm],
        )
    checkpoint((STAGES, STAGES))
    return fit


def _fit(solution: Solution, space: Space, uncertainty: Uncertainty) -> Fit:
    measurement, best = solution.model.measurement, solution.parameters
    first, unit = measurement.runs[0], measurement.unit
    offset, gain = solution.coefficients[:2] * unit / (1, solution.scale)
    optics = replace(
        best.applied_to(solution.model.optics),
        gain=float(gain) or None,
        offset=float(offset),
        echo=0,
        saturation=abs(gain) / best.compression if gain and best.compression else math.inf,
        signal_phase_deg=measurement.readings.phase_deg,
    )
    travels_mm = measurement.travels_mm[: len(measurement.targets)]
    places_mm, scatters = scan(solution, space)
    return Fit(
        optics=optics,
        errors=_errors(best, uncertainty.errors)
        | {"gain": uncertainty.gain_error * unit, "offset": uncertainty.offset_error * unit}
        | _response_errors(optics, best, uncertainty.errors, space),
        warnings=[*doubts(solution, uncertainty)],
        entered_standoff_mm=None if first.info.calibration_uuid else first.optics.standoff_mm,
        stage_mm=first.position_mm,
        stage_direction=_stage_direction(measurement.targets),
        residual_over_noise=uncertainty.scatter / uncertainty.noise,
        run_uuids=[run.info.uuid for run in measurement.runs],
        circumstances={
            "target_shift_mm": (best.shift_down_mm, best.shift_across_mm),
            "target_rotation_deg": best.rotation_deg,
            "echo": abs(best.echo),
            "lag": best.lag,
        },
        standoff_scan=(places_mm, scatters / uncertainty.noise),
        measured=np.where(measurement.readings.usable, measurement.readings.signal, np.nan),
        fitted=(measurement.signal - solution.residuals) * unit / measurement.weights,
        kept=solution.kept,
        noise=uncertainty.noise * unit,
        weights=measurement.weights,
        of_empty_beam=measurement.empty,
        target=solution.model.target.placed(best.placement),
        standoffs_mm=[best.standoff_mm + travel_mm for travel_mm in travels_mm],
        units=first.info.units,
    )


def _errors(best: Parameters, errors: Parameters) -> dict[str, Any]:
    """Standard errors in the terms of `Optics`."""

    def of_length(inverse: float, error: float, power: int) -> float:
        """Of inverse ** (-1 / power), which has no upper limit if `inverse` may be 0."""
        size = abs(inverse)
        return error / (power * size ** (1 + 1 / power)) if size > 3 * error else math.inf

    waist_mm = of_length(best.beam_falloff_per_mm2, errors.beam_falloff_per_mm2, 2)
    centre_mm = [errors.centre_down_mm, errors.centre_across_mm]
    return {
        "standoff_mm": errors.standoff_mm,
        "leak": [errors.leak_real, errors.leak_imag],
        "blur_mm": min(math.sqrt(errors.blur_mm2), errors.blur_mm2 / (2 * best.blur_mm2**0.5)),
        "beam_waist_mm": waist_mm,
        # Only a beam with a waist has a centre.
        "beam_centre_mm": centre_mm if math.isfinite(waist_mm) else [math.inf] * 2,
        "beam_tilt_deg": [errors.tilt_down_deg, errors.tilt_across_deg],
        "beam_radius_mm": of_length(best.curvature_per_mm, errors.curvature_per_mm, 1),
        "detector_mode_mm": of_length(best.mode_falloff_per_mm2, errors.mode_falloff_per_mm2, 2),
        "target_shift_mm": [errors.shift_down_mm, errors.shift_across_mm],
        "target_rotation_deg": errors.rotation_deg,
        "echo": max(errors.echo_real, errors.echo_imag),
        "lag": errors.lag,
    }


def _response_errors(
    optics: Optics, best: Parameters, errors: Parameters, space: Space
) -> dict[str, float]:
    """Of the one term of the detector's response that was fitted, if any."""
    if "compression" in space.names and best.compression:
        return {"saturation": optics.saturation * errors.compression / best.compression}
    if "log_exponent" in space.names:
        return {"response_exponent": optics.response_exponent * errors.log_exponent}
    return {}


def _stage_direction(runs: Sequence[Run]) -> int:
    """From two positions if there are any, or else as the camera recorded it; 0 if unknown."""
    first = runs[0]
    for run in runs:
        if run.position_mm is not None and first.position_mm is not None:
            travel_mm = run.optics.standoff_mm - first.optics.standoff_mm
            if direction := np.sign(travel_mm * (run.position_mm - first.position_mm)):
                return int(direction)
    return int(first.info.settings.get("acquisition", {}).get("stage_direction") or 0)
