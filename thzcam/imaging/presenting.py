"""Turns an estimate into a `Result`, in the user's units."""

import math
import os
from collections.abc import Sequence
from typing import Any

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Estimate, plateau
from thzcam.imaging.solve.phase import from_background
from thzcam.notes import Note
from thzcam.results.result import Result
from thzcam.storage.run import Run


def present(
    runs: Sequence[Run],
    request: Request,
    corrected: Corrected,
    estimated: Estimate,
    warnings: list[Note],
    final: bool,
) -> Result:
    """Only a `final` result, and no preview, repeats the calibration's warnings."""
    observations, amplitude = corrected.observations, estimated.amplitude
    unit = 1.0 if observations.absolute else plateau(amplitude) or 1.0
    index = request.refractive_index or runs[0].info.refractive_index
    maps: dict[str, Any] = {}
    if estimated.amplitude_sd is not None:
        maps["uncertainty"] = estimated.amplitude_sd / unit
    if estimated.phase is not None:
        maps["phase"] = from_background(estimated.phase, amplitude)
        maps["phase_uncertainty"] = estimated.phase_sd
    if estimated.phase is not None and index is not None:
        mm_per_rad = observations.optics.wavelength_mm / (2 * math.pi * (index - 1))
        maps["thickness_mm"] = mm_per_rad * maps["phase"]
        if estimated.phase_sd is not None:
            maps["thickness_uncertainty_mm"] = mm_per_rad * estimated.phase_sd
    of_calibration = dict.fromkeys(note for run in runs for note in run.info.calibration_warnings)
    passed_on = [Note(f"The calibration warned: {note}", "calibration") for note in of_calibration]
    settings = {
        name: getattr(request, name)
        for name in ("seed", "device", "scene", "correct", "standoff_mm")
    } | {
        "prior": request.prior and os.fspath(request.prior),
        "refractive_index": index,
        "calibration_uuid": runs[0].info.calibration_uuid or None,
    }
    return Result(
        image=amplitude.clip(0, 1) if observations.absolute else amplitude / unit,
        **maps,
        optics=observations.optics,
        relative=not observations.absolute,
        corrections=[*corrected.notes, *estimated.notes],
        warnings=[*warnings, *passed_on] if final else [],
        method=request.method,
        readings_used=int(corrected.used.sum()),
        sample=runs[0].info.sample,
        run_uuids=[run.info.uuid for run in runs],
        settings={name: value for name, value in settings.items() if value is not None},
    )
