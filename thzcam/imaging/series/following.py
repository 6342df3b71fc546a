"""Finds the path of a sample: locks on to a few beats, and from there keeps up with it."""

import math
from dataclasses import replace

import numpy as np

from thzcam.imaging.series.courses import Course
from thzcam.imaging.series.footage import Footage
from thzcam.imaging.series.model import PATH_BEND_PX, Film
from thzcam.readings.sequence import Chosen

OPENING_BEATS, MEMORY_BEATS = 3.5, 8
# The speeds that the search tries, in pixels a beat. From within half a pixel a beat, the fit
# finds the rest.
_SLIDES = [s * np.exp(2j * np.pi * k / n) for s, n in ((1, 6), (2, 10)) for k in range(n)]
_SPEEDS = [(0, 0, 0), (0, 0, -1), (0, 0, 1), *((s.imag, s.real, 0) for s in _SLIDES)]
PURSUIT_STEPS, PURSUIT_SLACK_PX = 8, 0.15
_REACH_PX, _FOUND_ELSEWHERE = 4, 0.7  # How far a jump may go, and how much better it must fit.
_CLOSE = 0.2  # With more of the contrast unforeseen, the path gets a second step.
_LOST, PATIENCE = 0.7, 3  # So much of the contrast unforeseen, for so many beats in a row.


def steady_path(footage: Footage, speeds: tuple[float, float, float] = (0, 0, 0)) -> list[Course]:
    """`speeds` are in pixels a beat: for a turn, those of a point halfway to the rim."""
    knots = Course.flat(footage.times, PATH_BEND_PX).knots
    return [
        Course(knots, unit * speed * (knots - footage.times.mean()), unit * PATH_BEND_PX)
        for unit, speed in zip((1, 1, 4 / max(footage.grid)), speeds, strict=True)
    ]


def lock_on(footage: Footage, lag: float = 0.0) -> Film:
    """The film of a few beats, from the steady motion that explains them best."""
    still = replace(Film.still(footage), lag=lag, in_pursuit=True, slack_px=PURSUIT_SLACK_PX)
    films = [
        still.along(steady_path(footage, s)).with_scene_fitted(2 * PURSUIT_STEPS) for s in _SPEEDS
    ]
    best = sorted(films, key=lambda film: film.cost)[:2]
    refined = (film.with_courses_fitted().refined(4, PURSUIT_STEPS) for film in best)
    return min(refined, key=lambda film: film.cost)


def keep_up(film: Film, footage: Footage) -> tuple[Film, bool]:
    """With its path over `footage`, a beat or two past its own, and if the scene fits there."""
    known = film.footage.times
    new = footage.used & ((footage.times < known[0]) | (footage.times > known[-1]))
    film = film.along([course.over(footage.times, known) for course in film.path], footage)
    film = _after_any_jump(film, new).with_courses_fitted()
    if new.any() and film.share_of(float(film.compared[0][new].std())) > _CLOSE:
        film = film.with_courses_fitted()
    foreseen = not new.any() or film.share_of(float(film.compared[0][new].std())) < _LOST
    return film, foreseen


def follow(still: Film, share: float) -> Film:
    """With a path, found from a `share` of the way through the footage towards both its ends."""
    footage, times = still.footage, still.footage.times
    first = times[np.searchsorted(times, times[0] + share * max(0, np.ptp(times) - OPENING_BEATS))]
    opening = lock_on(footage.between(first, first + OPENING_BEATS), still.lag)
    path = [course.over(times) for course in opening.path]
    for way in (1, -1):
        film, misses = opening, 0
        while misses < PATIENCE and (ahead := _next_beat(footage, film.footage, way)):
            film, foreseen = keep_up(film, ahead)
            film = film.refined(1, PURSUIT_STEPS)
            misses = 0 if foreseen else misses + 1
            for whole, part in zip(path, film.path, strict=True):
                reached = way * whole.knots > way * part.knots[::way][0]
                whole.values[reached] = part(whole.knots[reached])
    return still.along(path).with_scene_fitted().with_courses_fitted().refined(2)


def _next_beat(footage: Footage, done: Footage, way: int) -> Footage | None:
    """The beats to solve next on the `way` forwards (1) or back (-1), or None at the end."""
    beyond = footage.times[way * footage.times > way * done.times[::way][-1]][::way]
    if not len(beyond):
        return None
    edge = beyond[0] + way * 0.99
    ends = edge, edge - way * min(MEMORY_BEATS, abs(edge - done.times[::way][0]) + 1e-6)
    return footage.between(min(ends), max(ends))


def _after_any_jump(film: Film, new: Chosen) -> Film:
    """With the path moved by whole pixels under the `new` readings, if they are far from it."""
    if new.sum() < 4 * _REACH_PX:
        return film
    steps = np.arange(-_REACH_PX, _REACH_PX + 1)
    padded = np.pad(film.maps[0], _REACH_PX, "edge")
    moved = np.lib.stride_tricks.sliding_window_view(padded, film.canvas.shape)
    fields = moved.reshape(len(steps) ** 2, -1) @ film.rows[new].reshape(new.sum(), -1).T
    fields += film.footage.background[new]
    misfits = (film.readings[new] - (fields if film.footage.linear else abs(fields) ** 2)).std(1)
    if misfits.min() > _FOUND_ELSEWHERE * misfits[len(misfits) // 2]:
        return film
    down, across = steps[list(divmod(int(misfits.argmin()), len(steps)))]
    when, (*slides, turn) = film.footage.times[new].mean(), film.path
    jump = -complex(across, down) * np.exp(-1j * turn(when))
    way = math.copysign(1, when - film.footage.times[~new].mean()) if not new.all() else 1
    path = [
        replace(course, values=course.values + by * (way * (course.knots - when) > -0.5))
        for course, by in zip(slides, (jump.imag, jump.real), strict=True)
    ]
    return film.along([*path, turn])
