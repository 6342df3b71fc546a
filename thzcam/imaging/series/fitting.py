"""From footage to a finished film: the choice of its model, the prior, and the last fits."""

from dataclasses import dataclass, replace

import numpy as np

from thzcam.imaging.series.changes import likely_courses, with_changes_fitted
from thzcam.imaging.series.choosing import Trial
from thzcam.imaging.series.footage import Footage, outliers
from thzcam.imaging.series.model import Film
from thzcam.imaging.series.sharpening import sharpened
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.operators import Array
from thzcam.retrieval.sampler import Denoise

_SUSPICIOUS = 0.2  # Of the contrast, if it stays unforeseen.
_POORLY_FOLLOWED = 0.3  # Beyond this, the level shows the faults of the path and not the source.
_STEADY_SOURCE = 1.13  # It is taken as steady, unless that raises the misfit by more than this.
# The least drift that counts. The errors of a path or a change can make up a few per cent.
_LEAST_DRIFT, _LEAST_DRIFT_IN_MOTION = 0.015, 0.04
_MOST_SHRINKAGE = 1.7  # By more than this factor the penalties do not shrink a compact change.
_NEAR_PLATEAU, _SPARED = 0.9, 0.5  # What counts as brightest, and the share of a drift it may show.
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
        if self.film.path and self.film.share_of(self.error) > _POORLY_FOLLOWED:
            return np.ones_like(levels)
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
    if (
        film.path
        and not film.changes
        and np.ptp(film.level(footage.times)) > _LEAST_DRIFT_IN_MOTION
    ):
        # What passes the rim of the view changes the total signal too.
        steady, free = _without_level(film).refined(3), film.refined(1)
        film = steady if trial.error(steady) < _STEADY_SOURCE * trial.error(free) else film
    used = ~outliers(film.compared[0]) if despike else footage.used
    sampled, sds = sharpened(
        replace(film, footage=replace(footage, used=used)), prior, absolute, seed
    )
    settled = _settled(sampled)
    if len(settled.maps) > len(sds):  # A wide change is known about as well as the scene is.
        sds = np.concatenate([sds, sds])
    return Fitted(settled, settled.canvas.taking(sds, sampled.canvas), trial.error(film))


def _settled(film: Film) -> Film:
    """With the last fits. If the source is steady, the total signal tells a change's size best."""
    film = film.with_courses_fitted()
    if film.changes:
        film = with_changes_fitted(film).with_courses_fitted()
        steady = _steady(film)
        if _swing(steady) < _MOST_SHRINKAGE * _swing(film) and _fits_as_well(steady, film):
            return steady
    times = film.footage.times
    drift = np.ptp(film.level(times))
    if drift < _LEAST_DRIFT or (film.path and (drift < _LEAST_DRIFT_IN_MOTION or not film.changes)):
        return film
    # A faint change over a wide area passes for drift, but that it spares the brightest parts.
    wide = film
    if not film.changes:
        layers = np.concatenate([film.maps, np.zeros_like(film.maps)])
        wide = replace(film, layers=layers, changes=(next(likely_courses(film)),))
    wide = _without_level(wide)
    for _ in range(2):
        wide = _steady(with_changes_fitted(wide, wide=True))
    brightest = wide.maps[0] >= _NEAR_PLATEAU * plateau(wide.maps[0])
    brightness = wide.maps[:, brightest].mean(axis=1) @ wide.weights(times)
    follows = np.ptp(brightness) / (brightness.mean() + 1e-30) * (1 if film.footage.linear else 2)
    return wide if follows < _SPARED * drift and _fits_as_well(wide, film) else film


def _steady(film: Film) -> Film:
    return _without_level(film).with_courses_fitted().with_courses_fitted()


def _without_level(film: Film) -> Film:
    return replace(film, level=Film.still(film.footage).level, steady=True)


def _swing(film: Film) -> float:
    """How much the changes add to the scene's sum, from the least to the most."""
    return float(np.ptp(film.maps.sum(axis=(1, 2)) @ film.weights(film.footage.times)))


def _fits_as_well(steady: Film, film: Film) -> bool:
    misfits = [np.std(each.compared[0][film.footage.used]) for each in (steady, film)]
    return bool(misfits[0] < _STEADY_SOURCE * misfits[1])
