"""Tells a reading that no scene could explain from one that is merely surprising."""

import numpy as np

from thzcam.imaging.observations import Chosen, Observations, Values
from thzcam.imaging.pilot import Pilot
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem

_FIRST_SIGHT_SD, _AFTER_FIT_SD = 7.0, 5.0
_MAX_SHARE = 0.2  # More than this are no spikes: the model is wrong.


class SpikeScreen:
    def __init__(self, observations: Observations) -> None:
        self._usable = observations.usable
        self._traits = observations.traits

    def at_first_sight(self, problem: Problem, scene: Array | None) -> tuple[Chosen, Array]:
        """The gross spikes against a `scene` or a featureless one, and what that predicts."""
        guess = np.ones(problem.operator.shape, np.float32) if scene is None else scene
        predicted = problem.predict(guess).astype(float)
        telling = self._usable & (abs(predicted) > 0.1 * abs(predicted).max())
        if scene is None and telling.any():
            predicted *= np.median(problem.readings[telling] / predicted[telling])
        # A huge spike would set `problem`'s own scale, and hide the others.
        sizes = abs(predicted).clip(min=np.mean(abs(predicted)) + 1e-300)
        misfit = (problem.readings - predicted) / (1 if problem.linear else np.sqrt(sizes))
        return self._beyond(misfit, self._usable, _FIRST_SIGHT_SD), predicted

    def after_fit(self, corrected: Problem, pilot: Pilot) -> Chosen:
        """The spikes against a fit, which lets readings back in that it explains after all."""
        misfit = (corrected.readings - pilot.predicted) / corrected.reading_scale
        as_if_seen = np.where(corrected.used, misfit, misfit / pilot.optimism)
        return self._beyond(as_if_seen, corrected.used, _AFTER_FIT_SD)

    def _beyond(self, misfit: Values, typical: Chosen, limit_sd: float) -> Chosen:
        sd = np.quantile(abs(misfit[typical]), 0.68)
        spikes = self._usable & (abs(misfit) > limit_sd * sd * self._traits.grain)
        believable = not self._traits.scanning and spikes.sum() <= _MAX_SHARE * self._usable.sum()
        return np.asarray(spikes & believable)
