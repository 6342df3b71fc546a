"""Solves one piece of a series. This is the work that goes to other cores or machines."""

from dataclasses import dataclass, replace

import numpy as np

from thzcam.imaging.correct.observations import observe
from thzcam.imaging.series.changes import with_changes_fitted
from thzcam.imaging.series.choosing import Trial
from thzcam.imaging.series.footage import Footage, outliers, power_of, readings_in_beat, unit_of
from thzcam.imaging.series.frames import POOR_FIT, Frames
from thzcam.imaging.series.groundwork import Groundwork
from thzcam.imaging.series.model import Film
from thzcam.imaging.series.reel import Piece, has_coding
from thzcam.imaging.series.sharpening import sharpened
from thzcam.notes import Note
from thzcam.readings.lockin_phase import Values
from thzcam.results.result import Result
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.operators import Array
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Run

_SUSPICIOUS = 0.2  # Of the contrast, if it stays unforeseen.
_STEADY_SOURCE = 1.13  # It is taken as steady, unless that raises the misfit by more than this.
# The least drift that counts. The errors of a path or a change can make up a few per cent.
_LEAST_DRIFT, _LEAST_DRIFT_IN_MOTION, _IMPLAUSIBLE_DRIFT = 0.015, 0.04, 0.35
_OPEN = 0.85  # A transmission above this is an open area, which only the source can change.
_BEATS_TO_STAND_ALONE = 3
_WHOLE_SCENE = Note(
    "The whole scene grows brighter or darker, and either the sample or the source may be the "
    "cause. That was left in the frames. An open area beside the sample tells the two apart.",
    "signal-changed",
)


@dataclass(frozen=True, eq=False)
class Solved:
    """`poses` and `levels` are of all the piece's frames, and `frames` only those that it keeps."""

    first: int
    kept: slice
    frames: list[Result]
    poses: Array
    levels: Values  # The drift that was removed.
    finished: bool = False  # Otherwise the frames still lack their common scale.
    lag: float = 0.0
    spikes: int = 0


def solve_piece(piece: Piece, groundwork: Groundwork, only: bool = False) -> Solved:
    """If it is the `only` one and nothing in it changes, all frames get the still image."""
    from thzcam.retrieval.priors.inference import LearnedPrior  # PyTorch takes seconds to load.

    request, blank = groundwork.request, groundwork.blank
    if request.scene == "complex":
        kept = range(len(piece.edges) - 1)[piece.kept]
        return _unmoved(piece, [groundwork.alone(piece.takes_of(frame)) for frame in kept])
    runs = groundwork.runs(piece.takes)
    chosen = np.concatenate([np.arange(len(r)) < has_coding(r) * _length(r) for r in runs])
    with one_blas_thread():
        observations = observe([run for run in runs if has_coding(run)] or runs)
        footage = Footage.of(observations, piece.beats[chosen], request.correct)
        trial = Trial(footage)
        film = trial.best()
        prior = LearnedPrior(request.prior, request.device, footage.rows[0].size)
        if film.share_of(trial.error(film)) > _SUSPICIOUS:  # Total variation may be at fault.
            for _ in range(1 + bool(film.path)):
                film = sharpened(film, prior, observations.absolute, request.seed)[0]
                film = film.with_courses_fitted()
        error = trial.error(film)
        film = replace(film, footage=footage)
        if request.correct and observations.readings.traits.interchangeable:
            film = replace(film, footage=footage.without(outliers(film.compared[0])))
        film, layer_sds = sharpened(film, prior, observations.absolute, request.seed)
        sampled, film = film, _settled(film)
        layer_sds = film.canvas.taking(layer_sds, sampled.canvas)

        levels = _levels(film, piece.middles)
        has_open_area = not observations.absolute or plateau(film.maps[0]) > _OPEN
        is_drift = request.correct and has_open_area and np.ptp(levels) < _IMPLAUSIBLE_DRIFT
        kept_levels = np.ones_like(levels) if is_drift else levels
        if only and not (film.path or film.changes or np.ptp(kept_levels)):
            whole = groundwork.whole(piece.takes)
            return _unmoved(piece, [whole] * len(levels))

        places = np.flatnonzero(chosen)[footage.numbers]
        counts = np.histogram(places[film.footage.used], piece.edges - 0.5)[0]
        frames = Frames(film, layer_sds, piece.middles, counts, error)
        common = [*blank.warnings, *dict.fromkeys(note for run in runs for note in run.warnings)]
        common += [_WHOLE_SCENE] * bool(np.ptp(kept_levels))
        factors = kept_levels ** power_of(blank.optics) / unit_of(observations)
        gain = abs(blank.optics.gain or np.inf)
        gain_error = power_of(blank.optics) * runs[0].info.calibration_errors.get("gain", 0) / gain
        results = []
        for frame in range(len(levels))[piece.kept]:
            result = replace(
                blank,
                image=frames.images[frame],
                uncertainty=frames.sds[frame],
                error_models={"image": frames.error_model(frame, gain_error)},
                warnings=[*frames.warnings(frame), *common] if request.correct else [],
                corrections=[],
                readings_used=int(counts[frame]),
                run_uuids=_uuids(runs, *piece.edges[frame : frame + 2]),
            )
            result = scaled(result, float(factors[frame]))
            enough = counts[frame] >= _BEATS_TO_STAND_ALONE * readings_in_beat(footage.grid)
            if enough and POOR_FIT in result.warnings:
                result = _or_alone(result, groundwork.alone(piece.takes_of(frame)))
            results.append(result)
    spiked = np.histogram(places[~film.footage.used], piece.edges - 0.5)[0][piece.kept].sum()
    poses, removed = film.poses(piece.middles), levels / kept_levels
    return Solved(piece.first, piece.kept, results, poses, removed, False, film.lag, int(spiked))


def scaled(result: Result, factor: float) -> Result:
    assert result.uncertainty is not None
    models = {
        name: replace(
            model,
            information=model.information / np.float32(factor) ** 2,
            pull=model.pull / np.float32(factor),
            total=model.total / np.float32(factor),
        )
        for name, model in result.error_models.items()
    }
    image, sd = (
        np.multiply(each, factor, dtype=float) for each in (result.image, result.uncertainty)
    )
    return replace(result, image=image, uncertainty=sd, error_models=models)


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


def _levels(film: Film, times: Values) -> Values:
    """The strength of the readings beside the layers, or all 1 if that hardly varies."""
    levels = 1 + film.level(times)
    spread, least = np.ptp(levels), _LEAST_DRIFT
    if film.path or film.changes:
        trend = np.polynomial.Polynomial.fit(
            np.arange(len(times)) + 0.0, levels, min(2, len(times) - 1), domain=[0, len(times)]
        )
        spread, least = np.ptp(trend(np.arange(len(times)))), _LEAST_DRIFT_IN_MOTION
    return levels.clip(0.1) if spread > least else np.ones_like(levels)


def _or_alone(shared: Result, alone: Result) -> Result:
    """A frame that the others do not explain may have readings enough of its own."""
    if set(alone.warnings) - set(shared.warnings):
        return shared
    alone = scaled(alone, plateau(shared.image) if alone.relative else 1.0)
    note = Note("Solved some frames by themselves, as they are unlike the others.", "solved-alone")
    warnings = [warning for warning in shared.warnings if warning != POOR_FIT]
    return replace(alone, corrections=[note], warnings=warnings, optics=shared.optics)


def _unmoved(piece: Piece, frames: list[Result]) -> Solved:
    count = len(piece.edges) - 1
    return Solved(piece.first, piece.kept, frames, np.zeros((count, 3)), np.ones(count), True)


def _length(run: Run) -> int:
    """Up to its last reading."""
    return len(run) - int(np.argmax(run.taken[::-1]))


def _uuids(runs: list[Run], begin: int, end: int) -> list[str]:
    first, last = np.searchsorted(np.cumsum(list(map(len, runs))), [begin, end - 1], "right")
    return [run.info.uuid for run in runs[first : last + 1]]
