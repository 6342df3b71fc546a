"""Finds the stand-off without a target: it is where the simplest scene explains the readings."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from thzcam.imaging.correct.faults import Faults, find_faults
from thzcam.optics.resolution import resolution_mm

_RANGE, _MIN_RANGE_STEPS = 0.35, 4
_BY_CHANCE = 30  # Over the number of readings: how much better a wrong focus may predict them.
_HOPELESS = 0.35  # With this much unexplained, the cost may be flat around the entered stand-off.
# By how much the cost must fall, times the root of the number of readings.
_WORTH_A_SEARCH, _CONVINCING = 0.4, 1.5


def refocus(faults: Faults) -> Faults | None:
    """The faults at a better stand-off, or None if the one entered is as good as any."""
    observations = faults.observations
    optics = [optics for optics, _ in observations.benches]
    nearest_mm, behind_mm = min(o.standoff_mm for o in optics), min(o.detector_mm for o in optics)
    if nearest_mm == 0 or faults.pilot.is_complex:  # A phase map can mimic any defocus.
        return None
    step_mm = (
        resolution_mm(optics[0]) ** 2 / optics[0].wavelength_mm
    )  # A quarter of the focal depth.

    @cache
    def cost(steps: float) -> float:
        if not -0.9 * nearest_mm < steps * step_mm < 0.9 * behind_mm:
            return math.inf
        shifted = observations.refocused(steps * step_mm) if steps else observations
        return faults.on(shifted).pilot.fit.cost

    def evidence(steps: float) -> float:
        return (1 - cost(steps) / (cost(0) + 1e-30)) * math.sqrt(faults.used.sum())

    if max(evidence(-1), evidence(1)) < _WORTH_A_SEARCH and faults.pilot.unexplained < _HOPELESS:
        return None
    reach = max(_MIN_RANGE_STEPS, min(12, math.ceil(_RANGE * nearest_mm / step_mm)))
    best = float(min(range(-reach, reach + 1), key=cost))
    for width in (0.5, 0.25, 0.125):
        best = min((best, best - width, best + width), key=cost)
    if evidence(best) < _CONVINCING:
        return None

    found = find_faults(observations.refocused(best * step_mm), is_complex=False)
    share = 1 - _BY_CHANCE / faults.used.sum()
    if found.pilot.prediction_error > share * faults.pilot.prediction_error:
        return None
    # The final solver may still move the focus a little.
    near, far = (
        found.observations.refocused(side * step_mm / 8).problem().predict(found.pilot.fit.scene)
        for side in (-1, 1)
    )
    others = [] if found.uncertain is None else list(found.uncertain)
    return replace(found, uncertain=np.array([*others, far - near]))
