"""From footage to a finished film: the choice of its model, the prior, and the last fits."""

from dataclasses import dataclass, replace

import numpy as np

from thzcam.imaging.series.changes import with_changes_fitted
from thzcam.imaging.series.choosing import Trial
from thzcam.imaging.series.footage import Footage, outliers
from thzcam.imaging.series.model import Film
from thzcam.imaging.series.sharpening import sharpened
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.operators import Array
from thzcam.retrieval.sampler import Denoise

_SUSPICIOUS = 0.2  # Of the contrast, if it stays unforeseen.
_STEADY_SOURCE = 1.13  # It is taken as steady, unless that raises the misfit by more than this.
# The least drift that counts. The errors of a path or a change can make up a few per cent.
_LEAST_DRIFT, _LEAST_DRIFT_IN_MOTION = 0.015, 0.04
_SUDDEN, _MOMENT = 0.1, 0.25  # A change in transmission, within so many beats either way.


@dataclass(frozen=True, eq=False)
class Fitted:
    film: Film
    layer_sds: Array
    error: float  # The rms misfit of readings that the fit had not seen.

    @property
    def spikes(self) -> Chosen:
        """A reading in the very moment of a sudden change fits badly, but is no spike."""
        times, weights = self.film.footage.times, self.film.weights
        steps = abs(weights(times + _MOMENT) - weights(times - _MOMENT)).max(axis=0)
        return np.asarray(~self.film.footage.used & (steps < _SUDDEN))

    def levels(self, times: Values) -> Values:
        """The strength of the readings beside the layers, or all 1 if that hardly varies."""
        levels = (1 + self.film.level(times)).clip(0.1)
        spread, least = np.ptp(levels), _LEAST_DRIFT
        if self.film.path or self.film.changes:
            powers = np.vander(np.linspace(-1, 1, len(times)), 3)
            trend = powers @ np.linalg.lstsq(powers, levels)[0]
            spread, least = np.ptp(trend), _LEAST_DRIFT_IN_MOTION
        return levels if spread > least else np.ones_like(levels)


def fit_film(footage: Footage, prior: Denoise, absolute: bool, seed: int, despike: bool) -> Fitted:
    trial = Trial(footage)
    film = trial.best()
    if film.share_of(trial.error(film)) > _SUSPICIOUS:  # Total variation may be at fault.
        for _ in range(1 + bool(film.path)):
            film = sharpened(film, prior, absolute, seed)[0].with_courses_fitted()
    used = ~outliers(film.compared[0]) if despike else footage.used
    sampled, sds = sharpened(
        replace(film, footage=replace(footage, used=used)), prior, absolute, seed
    )
    settled = _settled(sampled)
    return Fitted(settled, settled.canvas.taking(sds, sampled.canvas), trial.error(film))


def _settled(film: Film) -> Film:
    """With the last fit of the courses. A change's size is best told by the total signal."""
    film = film.with_courses_fitted()
    if not film.changes:
        return film
    film = with_changes_fitted(film).with_courses_fitted()
    steady = replace(film, level=Film.still(film.footage).level)
    steady = steady.with_courses_fitted(free_level=False).with_courses_fitted(free_level=False)
    misfits = [np.std(each.compared[0][film.footage.used]) for each in (steady, film)]
    return steady if misfits[0] < _STEADY_SOURCE * misfits[1] else film
