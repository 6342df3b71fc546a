"""Chooses what moves and what changes: the simplest film that foresees readings it has not seen."""

import math
from dataclasses import replace

import numpy as np

from thzcam.imaging.series.changes import evidence_for, likely_courses, with_changes_fitted
from thzcam.imaging.series.following import follow, steady_path
from thzcam.imaging.series.footage import Footage
from thzcam.imaging.series.model import Film

_HELD_OUT = 8  # One reading in so many.
_MIN_READINGS = 80  # Fewer cannot tell a change from the scene.
_MAX_CHANGES = 4
_EVIDENT_SD = 4.5  # Chance gives the most striking patch of a still scene about 3.5.
_LEAST_CHANGE = 0.04  # Of the brightest transmission.
_PATH_PAYS, _DOES_NO_HARM = 0.92, 1.03  # The share of the demerit that a richer film may leave.
_EXPLAINED = 0.22  # With no more of the contrast unforeseen, no other path is sought.
_PATH_SAVES = 1.35
_FAIRLY_EXPLAINED = 0.36  # Nor with this much, once two searches have done equally well.
_CLEARLY_MOVES = 0.5
_LOCKS = (0.5, 0.0, 1.0)  # Where in the footage to try to lock on.


class Trial:
    """Fits to most of the footage, and judges by the rest."""

    def __init__(self, footage: Footage) -> None:
        # At random, since a fixed stride may fall in step with a set of masks that is replayed.
        held = np.random.default_rng(0).permutation(len(footage)) % _HELD_OUT == 0
        self._footage, self._held = footage, held & footage.used
        self._seen = footage.without(held)

    def error(self, film: Film) -> float:
        """The rms misfit of a new reading, in which a few wild ones count little."""
        sizes = abs(film.compared[0][self._held])
        return float(np.sqrt(np.mean(sizes.clip(max=np.quantile(sizes, 0.95)) ** 2))) + 1e-30

    def _demerit(self, film: Film) -> float:
        """The few held readings judge fairly but coarsely, and the cost finely but too kindly."""
        return math.sqrt(self.error(film) * film.cost)

    def best(self) -> Film:
        still = Film.still(self._seen).refined(2)
        if self._footage.used.sum() < _MIN_READINGS or not self._held.any():
            return still
        nudged = still.along(steady_path(self._seen)).with_courses_fitted().refined(3)
        films = [self._with_changes(still)] if not self._clearly_moves(nudged, still) else [still]
        moving, locks = nudged, iter(_LOCKS)
        while still.share_of(min(map(self.error, (moving, *films)))) > _EXPLAINED:
            if (share := next(locks, None)) is None:
                break
            followed = self._followed(still, share)
            agrees = _PATH_PAYS < self._demerit(followed) / self._demerit(moving) < 1 / _PATH_PAYS
            moving = min(moving, followed, key=self._demerit)
            if agrees and still.share_of(self.error(moving)) < _FAIRLY_EXPLAINED:
                break
        if self._demerit(moving) > _PATH_PAYS * self._demerit(still):
            return films[0]
        moving = self._with_changes(moving)
        # Changes can mimic a small motion, but a path is the simpler account if it saves some.
        margin = _PATH_SAVES if len(moving.changes) < len(films[0].changes) else _PATH_PAYS
        return moving if self._demerit(moving) <= margin * self._demerit(films[0]) else films[0]

    def _clearly_moves(self, moving: Film, still: Film) -> bool:
        return self.error(moving) < _CLEARLY_MOVES * self.error(still)

    def _followed(self, still: Film, share: float) -> Film:
        """Following needs every reading, so the layers start afresh for the trial."""
        film = follow(replace(Film.still(self._footage), lag=still.lag), share)
        return replace(film, footage=self._seen, layers=None).refined(2)

    def _with_changes(self, film: Film) -> Film:
        film = _polished(film)
        while len(film.changes) < _MAX_CHANGES:
            layers = np.concatenate([film.maps, np.zeros_like(film.maps[:1])])
            evident = [c for c in likely_courses(film) if evidence_for(c, film) > _EVIDENT_SD]
            rivals = [
                _polished(replace(film, layers=layers, changes=(*film.changes, course)))
                for course in evident
            ]
            best = min(filter(_matters, rivals), key=self._demerit, default=film)
            # A path that is a little off leaves a misfit that looks like a change.
            pays = _PATH_PAYS if film.path or film.changes else _DOES_NO_HARM
            if best is film or self._demerit(best) > pays * self._demerit(film):
                break
            film = best
        return film


def _polished(film: Film) -> Film:
    for _ in range(2):
        if film.changes:
            film = with_changes_fitted(film).with_courses_fitted()
        film = film.refined(1)
    return film


def _matters(film: Film) -> bool:
    swing = np.ptp(film.changes[-1](film.footage.times)) * abs(film.maps[-1]).max()
    return bool(swing > _LEAST_CHANGE * film.maps[0].max())
