"""The linear model of a bench's faults: a lag, an offset, and a smooth drift in each stretch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.imaging.correct.observations import Observations
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen, Readings
from thzcam.storage.run import Role

# Their places among the terms. OPEN is no correction: it frees the level of the open references,
# so that a leak or a saturating detector is not taken for drift.
LAG, OFFSET, OPEN, DRIFT = 0, 1, 2, slice(3, None)

# The drift may spend about 3 % of the readings, and follow up to six swings in a stretch.
_READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER = 30, 20
_READINGS_PER_REFERENCE = 5  # What a reference counts for where only references tell.
# In squared standard errors: what a fault must explain to count, and each of its terms on top.
# Noise alone passes that in about one run of 5,000.
_EVIDENCE, _EVIDENCE_PER_TERM = 12.0, 3.0


class FaultTerms:
    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        stretches: list[NDArray[Any]] = _drift_shapes(observations.readings)
        if observations.of_field:  # Both quadratures drift as one, in size and in phase.
            firsts = (np.split(shapes, 2, axis=1)[0] for shapes in stretches)
            both = [np.tile(shapes, 2) for shapes in firsts if shapes.any()]
            stretches = [*both, *(1j * shapes for shapes in both)]
        self.drift_shapes = np.vstack([np.zeros((0, len(observations))), *stretches])
        ends = np.cumsum([1, 1, 1, *map(len, stretches)])
        self._groups = np.split(np.arange(ends[-1]), ends[:-1])

    def __len__(self) -> int:
        return DRIFT.start + len(self.drift_shapes)

    def patterns(self, corrected: Values, previous: Values, lag: float, used: Chosen) -> Values:
        """What each term adds to the corrected signal that no change of the scene could.

        Under coding masks an offset looks like a brighter scene, and a reading's own share in a
        lag like a flatter one.
        """
        signal, roles = self._observations.signal, self._observations.readings.roles
        coding = roles == Role.CODING
        own = np.where(coding, np.median(previous[used]), signal)
        opened = (roles == Role.OPEN_REFERENCE) & (not self._observations.readings.traits.signed)
        closed, unsettled = roles == Role.CLOSED_REFERENCE, (own - previous) / (1 - lag)
        return np.vstack(
            [unsettled, closed, opened, self._observations.times(self.drift_shapes, corrected)]
        )

    def evident(self, amounts: Values, errors: Values) -> Chosen:
        """The terms to keep: of each fault, the leading ones that stand out from the noise."""
        evidence = (amounts / np.where(errors > 0, errors, np.inf)) ** 2
        kept = np.zeros(len(self), bool)
        for group in self._groups:
            gains = np.cumsum(evidence[group] - _EVIDENCE_PER_TERM)
            if gains.max(initial=0) > _EVIDENCE:
                kept[group[: gains.argmax() + 1]] = True
        return kept


def _drift_shapes(readings: Readings) -> list[Values]:
    """None for ±1 masks: differences cancel most drift, and the rest passes for the scene."""
    telling = _READINGS_PER_REFERENCE * ~readings.coding if readings.traits.scanning else 1
    shapes = readings.drift_shapes(telling / _READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER)
    return [] if readings.traits.signed else shapes


def regress(patterns: Values, wanted: Values) -> tuple[Values, Values]:
    """The amounts of `patterns` that give `wanted`, and their errors under noise of unit size."""
    sizes = np.linalg.norm(patterns, axis=1, keepdims=True)
    sizes[sizes == 0] = np.inf
    unit = patterns / sizes
    estimator = np.linalg.pinv(unit @ unit.T, rcond=1e-8, hermitian=True) @ unit / sizes
    return estimator @ wanted, np.linalg.norm(estimator, axis=1)
