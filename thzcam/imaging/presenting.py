"""Turns an estimate into a `Result`, in the user's units."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.information import error_models
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Estimate
from thzcam.imaging.solve.phase import from_background
from thzcam.notes import Note
from thzcam.results.data import Image
from thzcam.results.error_model import ErrorModel
from thzcam.results.grid import Grid
from thzcam.results.measuring.regions import coverage_of
from thzcam.results.result import Result
from thzcam.retrieval.levels import plateau
from thzcam.storage.run import Run

_PLATEAU_ERROR = 0.02  # Of which pixels count as the brightest plateau: benchmarks/measuring.py.
_OF_OPEN_AREA = Note("Full transmission is that of the area that was marked as open.", "gain")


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
    optics, open_area = observations.optics, None
    unit = 1.0 if observations.absolute else plateau(amplitude) or 1.0
    if request.open_area is not None:
        open_area = coverage_of(request.open_area, Grid(optics.shape, optics.pixel_mm))
        unit = _level_of(open_area, amplitude)
    index = request.refractive_index or runs[0].info.refractive_index
    image = amplitude.clip(0, 1) if observations.absolute else amplitude / unit
    maps: dict[str, Any] = {"image": image}
    if estimated.amplitude_sd is not None:
        maps["uncertainty"] = estimated.amplitude_sd / unit
    if estimated.phase is not None:
        maps["phase"] = from_background(estimated.phase, amplitude)
        maps["phase_uncertainty"] = estimated.phase_sd
    if estimated.phase is not None and index is not None:
        mm_per_rad = optics.wavelength_mm / (2 * math.pi * (index - 1))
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
        "reference_uuid": request.empty_beam and request.empty_beam.info.uuid,
        "calibration_uuid": runs[0].info.calibration_uuid or None,
    }
    return Result(
        **maps,
        optics=optics,
        relative=not observations.absolute and open_area is None,
        corrections=[
            *corrected.notes,
            *estimated.notes,
            *[_OF_OPEN_AREA] * (open_area is not None),
        ],
        warnings=[*warnings, *passed_on] if final else [],
        method=request.method,
        readings_used=corrected.count,
        sample=runs[0].info.sample,
        run_uuids=[run.info.uuid for run in runs],
        settings={name: value for name, value in settings.items() if value is not None},
        error_models=_error_models(runs[0], corrected, estimated, maps, unit, open_area)
        if final
        else {},
    )


def _error_models(
    run: Run,
    corrected: Corrected,
    estimated: Estimate,
    maps: dict[str, Any],
    unit: float,
    open_area: Image | None,
) -> dict[str, ErrorModel]:
    if estimated.amplitude_sd is None:
        return {}
    image, optics = maps["image"], corrected.observations.optics
    scene, sds = unit * image, [maps["uncertainty"]]
    tangents = np.full((1, 1, 1), unit, np.float32)
    if estimated.phase is not None:
        phasor = unit * np.exp(1j * estimated.phase)
        scene, sds = image * phasor, [*sds, estimated.phase_sd]
        tangents = np.array([phasor, 1j * scene], np.complex64)
    gain_error = run.info.calibration_errors.get("gain", 0.0) / abs(optics.gain or math.inf)
    gain_error /= 2 if optics.detection == "coherent" else 1
    if not corrected.observations.absolute:
        gain_error = _PLATEAU_ERROR
    models = error_models(corrected.problem(), scene, tangents, np.array(sds), gain_error)
    anchors = {"image": None if corrected.observations.absolute else _about(image, 1, sds[0])}
    if open_area is not None:
        anchors["image"] = open_area >= open_area.max() / 2
    if estimated.phase is not None:
        anchors["phase"] = _about(maps["phase"], 0, sds[1]) & (image > image.max() / 2)
    return {
        name: replace(model, anchor=anchor)
        for (name, anchor), model in zip(anchors.items(), models, strict=True)
    }


def _level_of(open_area: Image, amplitude: Image) -> float:
    level = float(np.average(amplitude, weights=open_area))
    if level < plateau(amplitude) / 2 or not level:
        raise InputError("The area that was marked as open is dark. Mark where the beam passes.")
    return level


def _about(values: Image, level: float, sd: Image) -> NDArray[np.bool_]:
    """The pixels that may well lie at a level, and so set it."""
    return np.asarray(abs(values - level) <= sd + 0.01 * np.ptp(values))
