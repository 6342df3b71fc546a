"""Tells a reading that no scene could explain from one that is merely surprising."""

import numpy as np

from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import SPIKE_SD, Chosen
from thzcam.retrieval.operators import Array

# Stricter before there is a fit to judge by, and looser for what is only set aside for a round.
_FIRST_SIGHT_SD, _SUSPECT_SD = SPIKE_SD + 2, SPIKE_SD - 2
_ORDERED_MARGIN = 4.0  # A scene may resemble one of a set of regular patterns and none of the rest.
_MAX_SHARE = 0.2  # More than this are no spikes: the model is wrong.


def spikes_at_first_sight(observations: Observations, scene: Array | None) -> tuple[Chosen, Array]:
    """The gross spikes against a `scene` or else a featureless one, and what that predicts."""
    problem, usable = observations.problem(), observations.readings.usable
    guess = np.ones(problem.operator.shape, np.float32) if scene is None else scene
    predicted = problem.predict(guess).astype(float)
    telling = usable & (abs(predicted) > 0.1 * abs(predicted).max())
    if scene is None and telling.any():
        predicted *= np.median(problem.readings[telling] / predicted[telling])
    # Not the problem's own misfit, whose scale one huge spike would set.
    sizes = abs(predicted).clip(min=np.mean(abs(predicted)) + 1e-300)
    misfit = (problem.readings - predicted) / (1 if problem.linear else np.sqrt(sizes))
    return _beyond(
        observations, observations.readings.surprise(misfit, usable), _FIRST_SIGHT_SD
    ), predicted


def spikes_after_fit(
    observations: Observations, misfit: Values, quick: QuickFit, final: bool
) -> Chosen:
    """The spikes in the `misfit` of a fit. Readings that it explains after all are let back in."""
    problem = quick.problem
    if not problem.linear:  # A spike must not set its own scale.
        expected = quick.predicted.clip(min=quick.predicted.mean() + 1e-30)
        misfit = misfit * problem.reading_scale / np.sqrt(expected)
    as_if_fitted = np.where(problem.used, misfit, misfit / quick.optimism)
    surprise = observations.readings.surprise(as_if_fitted, problem.used)
    proof_sd = SPIKE_SD * (1 if observations.readings.traits.interchangeable else _ORDERED_MARGIN)
    # Spikes in the fit hide each other, so leave out all suspects, and let the next round tell.
    if not final and np.any(surprise[problem.used] > SPIKE_SD):
        return _beyond(observations, surprise, np.where(problem.used, _SUSPECT_SD, SPIKE_SD))
    return _beyond(observations, surprise, proof_sd)


def _beyond(observations: Observations, surprise: Values, limit_sd: Values | float) -> Chosen:
    usable, traits = observations.readings.usable, observations.readings.traits
    spikes = usable & (surprise > limit_sd)
    return np.asarray(spikes & (traits.redundant and spikes.sum() <= _MAX_SHARE * usable.sum()))
