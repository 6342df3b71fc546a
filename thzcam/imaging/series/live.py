"""The live image of a sample that moves: the series' model on the latest readings."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from thzcam.control import Control, Stop
from thzcam.errors import InputError
from thzcam.imaging.correct.observations import observe
from thzcam.imaging.request import Request
from thzcam.imaging.series.following import (
    MEMORY_BEATS,
    OPENING_BEATS,
    PATIENCE,
    PURSUIT_SLACK_PX,
    keep_up,
    lock_on,
)
from thzcam.imaging.series.footage import Footage, power_of, readings_in_beat, unit_of
from thzcam.imaging.series.joining import solve_series
from thzcam.imaging.series.model import Film
from thzcam.imaging.series.reel import Reel, has_coding
from thzcam.imaging.solve.estimate import learned_prior
from thzcam.readings.sources import Runs, as_runs
from thzcam.results.result import Result
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.problem import at_best_level
from thzcam.retrieval.sampler import Annealing, Sampler
from thzcam.retrieval.scene_maps import RealMaps
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.calibration import Calibration, as_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run

_MIN_READINGS = 8  # Fewer show nothing.
# In beats: how far the film goes in one step, and how far it catches up before it starts afresh.
_STRIDE, _FARTHEST_BEHIND = 1.75, 20
_DELAY = 0.4  # In beats: the path is least sure at its very end.
_FINAL_BEATS = 20
# Every image has its own pose, but the scene changes too little in a beat to fit it so often.
_BEATS_A_FIT, _UPDATE = 4.5, Annealing(first_sigma=0.3, steps=7, averaged_steps=3)
_LINEAR_PX = 0.4  # Within which a row's response to a move stands in for moving it.
_MOST_FRAMES = 12  # Of one update.


class MovingImager:
    """Give `update` the run so far, or the last files of a recording, as often as you like."""

    def __init__(
        self, *, prior: StrPath | None = None, calibration: Calibration | StrPath | None = None
    ) -> None:
        self._request = Request(prior=prior, calibration=as_calibration(calibration), scene="real")
        self._subject: object = None
        self._forget()

    def _forget(self) -> None:
        self._seen: dict[str, int] = {}  # How many readings of each run.
        self._film: Film | None = None
        self._draws = 0
        self._unit, self._misses, self._fitted_at = 0.0, PATIENCE, 0.0
        # The last update's images, about a beat apart, by how many readings each lies back.
        self.frames: dict[int, Result] = {}

    def update(self, run: Runs, stop: Stop = None) -> Result | None:
        """A quick image of the sample as it is now, or None while there are too few readings."""
        runs = as_runs(run)
        if runs[-1].optics.detection == "field":
            raise InputError(
                "A moving sample is followed only by power. Use LiveImager for a field."
            )
        subject = runs[-1].info.series or runs[-1].info.uuid, runs[-1].optics
        if subject != self._subject:
            self._subject = subject
            self._forget()
        seen = {each.info.uuid: int(each.taken.sum()) for each in runs}
        new = sum(count - self._seen.get(uuid, 0) for uuid, count in seen.items())
        beat = readings_in_beat(runs[-1].optics.shape)
        lost = self._misses >= PATIENCE or new > _FARTHEST_BEHIND * beat
        wanted = round(OPENING_BEATS * beat) if lost else new
        recent = self._request.applied_to(_latest(runs, max(wanted, beat)))
        self.frames = dict([*self.frames.items()][-1:])
        if new >= _MIN_READINGS and recent:
            with Control(stop).in_force(), one_blas_thread():
                if len(footage := self._footage(recent, wanted, beat)):
                    self._film, self._seen = self._followed(footage, lost), seen
                    self.frames = _frames(self._film, recent, 0 if lost else new / beat)
        return next(reversed(self.frames.values()), None)

    def finish(self, run: Runs, stop: Stop = None) -> Result:
        """The last frame at full quality, with its uncertainty, corrections and verdict."""
        runs = as_runs(run)
        beat = readings_in_beat(runs[-1].optics.shape)
        recent = _latest(runs, _FINAL_BEATS * beat) or runs
        with Control(stop).in_force():
            series = solve_series(Reel.of([recent], None, continuous=True), self._request)
        return replace(series[-1], corrections=series.corrections)

    def _footage(self, recent: list[Run], wanted: int, beat: int) -> Footage:
        """Of the last `wanted` readings, which come next on the film's clock, in its unit."""
        observations, film = observe(recent), self._film
        now = 0.0 if film is None else film.footage.times[-1]
        times = now + (np.arange(len(observations)) + 1 - max(0, len(observations) - wanted)) / beat
        footage = Footage.of(observations, times).between(now + 0.5 / beat, np.inf)
        self._unit = self._unit or unit_of(observations)
        factor = (self._unit / unit_of(observations)) ** (1 / power_of(observations.optics))
        numbers = footage.numbers + (0 if film is None else film.footage.numbers[-1] + 1)
        return replace(
            footage,
            numbers=numbers,
            readings=factor * footage.readings,
            previous=factor * footage.previous,
        )

    def _followed(self, footage: Footage, lost: bool) -> Film:
        if lost or self._film is None:
            if np.ptp(footage.times) < OPENING_BEATS * 0.8:  # Too soon to tell any motion.
                return Film.still(footage).with_scene_fitted()
            self._misses = 0
            return lock_on(footage)
        film, strides = self._film, max(1, math.ceil(np.ptp(footage.times) / _STRIDE))
        for start, end in pairwise(len(footage) * k // strides for k in range(strides + 1)):
            now = footage.times[end - 1]
            ahead = film.footage.between(now - MEMORY_BEATS, np.inf) + footage[start:end]
            film, foreseen = keep_up(replace(film, slack_px=_LINEAR_PX), ahead)
            due = _BEATS_A_FIT if end == len(footage) else MEMORY_BEATS - _STRIDE
            if now - self._fitted_at >= due or not foreseen:
                film = replace(film, slack_px=PURSUIT_SLACK_PX).along(film.path)
                film, self._fitted_at = self._sharpened(film), now
            self._misses = 0 if foreseen else self._misses + 1
        return film

    def _sharpened(self, film: Film) -> Film:
        scene = film.maps[0].clip(min=0)
        prior, self._draws = learned_prior(self._request, scene.size), self._draws + 1
        sampler = Sampler(RealMaps(scene, absolute=False), prior, self._draws, chains=1)
        problem = film.scene_problem()
        return film.with_scene(at_best_level(problem, sampler.run(problem, _UPDATE)[0][0])[0])


def _frames(film: Film, runs: list[Run], beats: float) -> dict[int, Result]:
    """Over the last `beats`. The path is known at every time, so no update limits their rate."""
    optics, count = runs[-1].optics, min(max(1, round(beats + 0.2)), _MOST_FRAMES)
    beats_back = _DELAY + min(beats, MEMORY_BEATS - 1) * np.arange(count)[::-1] / count
    scene = film.maps[0].clip(min=0)
    scene = scene if optics.gain else scene / (plateau(scene) or 1.0)
    poses = film.poses(film.footage.times[-1] - beats_back)
    images = film.canvas.views(np.repeat(scene[None], count, axis=0), poses).astype(float)
    return {
        round(back * readings_in_beat(optics.shape)): Result(
            image=image.clip(0, 1 if optics.gain else None),
            optics=optics,
            relative=optics.gain is None,
            method=DEFAULT_METHOD,
            readings_used=int(film.footage.used.sum()),
            sample=runs[-1].info.sample,
            run_uuids=[each.info.uuid for each in runs],
        )
        for back, image in zip(beats_back, images, strict=True)
    }


def _latest(runs: list[Run], wanted: int) -> list[Run]:
    parts = list[Run]()
    for run in reversed(runs):
        taken = int(run.taken.sum())
        if wanted > 0 and has_coding(part := run[max(0, taken - wanted) : taken]):
            parts.insert(0, part)
        wanted -= taken
    return parts
