"""Tells a reading that no scene could explain from one that is merely surprising."""

import numpy as np

from thzcam.imaging.observations import Chosen, Observations, Values
from thzcam.imaging.pilot import Pilot
from thzcam.optics.masks import Masks
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem

_FIRST_SIGHT_SD, _AFTER_FIT_SD = 7.0, 5.0
_MAX_SHARE = 0.2  # More than this are no spikes: the model is wrong.
_SCANNING_SHARE = 0.1
_SAMPLED_LINES = 16


class SpikeScreen:
    def __init__(self, observations: Observations) -> None:
        self._usable = observations.usable
        stats = [_openness_and_grain(masks) for _, masks in observations.benches]
        openness, self._grain = np.concatenate(stats, axis=1)
        # A small opening that scans the scene sees a pinhole as a spike, and a slope as a drift.
        self.confounded = bool(np.median(openness) < _SCANNING_SHARE)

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
        spikes = self._usable & (abs(misfit) > limit_sd * sd * self._grain)
        believable = not self.confounded and spikes.sum() <= _MAX_SHARE * self._usable.sum()
        return np.asarray(spikes & believable)


def _openness_and_grain(masks: Masks) -> Values:
    """For each mask the share that is open, and the size of its features over a Bernoulli mask's.

    Scenes are mostly coarse, so a coarse mask's reading is that much harder to predict.
    """
    down, across = (max(1, side // _SAMPLED_LINES) for side in masks.shape[1:])
    rows, cols = masks[:, ::down], masks[:, :, ::across]
    edges = (rows[:, :, 1:] != rows[:, :, :-1]).sum((1, 2)) + (cols[:, 1:] != cols[:, :-1]).sum((1, 2))
    places = rows[0, :, 1:].size + cols[0, 1:].size
    grain = (places / 2 / np.maximum(edges, 1)).clip(min=1)
    is_uniform = edges == 0  # A reference, which the other masks predict well.
    grain[is_uniform] = 3 * np.median(grain) if masks.min() >= 0 else np.inf
    return np.array([np.count_nonzero(rows, axis=(1, 2)) / rows[0].size, grain])
