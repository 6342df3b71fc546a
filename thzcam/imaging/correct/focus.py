"""Finds the stand-off without a target: it is where the simplest scene explains the readings."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from thzcam.imaging.correct.faults import Corrected, find_faults
from thzcam.notes import Note
from thzcam.optics.resolution import resolution_mm

_RANGE, _MIN_RANGE_STEPS = 0.35, 4
_BY_CHANCE = 30  # Over the number of readings: how much better a wrong focus may predict them.
_HOPELESS = 0.35  # With this much unexplained, the cost may be flat around the entered stand-off.
# By how much the cost must fall, times the root of the number of readings.
_WORTH_A_SEARCH, _CONVINCING = 0.4, 1.5


def refocus(corrected: Corrected) -> Corrected | None:
    """The faults at a better stand-off, or None if the one entered is as good as any."""
    observations = corrected.observations
    optics = observations.benches
    nearest_mm, behind_mm = min(o.standoff_mm for o in optics), min(o.detector_mm for o in optics)
    if nearest_mm == 0:
        return None
    step_mm = (
        resolution_mm(optics[0]) ** 2 / optics[0].wavelength_mm
    )  # A quarter of the focal depth.

    @cache
    def cost(steps: float) -> float:
        if not -0.9 * nearest_mm < steps * step_mm < 0.9 * behind_mm:
            return math.inf
        shifted = observations.refocused(steps * step_mm) if steps else observations
        return corrected.on(shifted).quick.cost

    def evidence(steps: float) -> float:
        return (1 - cost(steps) / (cost(0) + 1e-30)) * math.sqrt(corrected.used.sum())

    if max(evidence(-1), evidence(1)) < _WORTH_A_SEARCH and corrected.quick.unexplained < _HOPELESS:
        return None
    reach = max(_MIN_RANGE_STEPS, min(12, math.ceil(_RANGE * nearest_mm / step_mm)))
    best = float(min(range(-reach, reach + 1), key=cost))
    for width in (0.5, 0.25, 0.125):
        best = min((best, best - width, best + width), key=cost)
    if evidence(best) < _CONVINCING:
        return None

    focused = observations.refocused(best * step_mm)
    text = (
        f"Refocused from a stand-off of {observations.optics.standoff_mm:.2f} mm to "
        f"{focused.optics.standoff_mm:.2f} mm. A calibration is more exact."
    )
    found = find_faults(replace(focused, notes=(*focused.notes, Note(text, "focus"))), False)
    share = 1 - _BY_CHANCE / corrected.used.sum()
    if found.quick.prediction_error > share * corrected.quick.prediction_error:
        return None
    # The final solver may still move the focus a little.
    near, far = (
        found.observations.refocused(side * step_mm / 8).problem().predict(found.quick.scene)
        for side in (-1, 1)
    )
    others = [] if found.uncertain is None else list(found.uncertain)
    return replace(found, uncertain=np.array([*others, far - near]))
