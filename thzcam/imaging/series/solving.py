"""Solves one piece of a series. This is the work that goes to other cores or machines."""

from dataclasses import dataclass, replace

import numpy as np

from thzcam.imaging.correct.observations import observe
from thzcam.imaging.series.fitting import fit_film
from thzcam.imaging.series.footage import Footage, power_of, readings_in_beat, unit_of
from thzcam.imaging.series.frames import Frames
from thzcam.imaging.series.groundwork import Groundwork
from thzcam.imaging.series.reel import Piece, has_coding
from thzcam.notes import Note
from thzcam.readings.lockin_phase import Values
from thzcam.results.result import Result
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.operators import Array
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Run

_IMPLAUSIBLE_DRIFT = 0.35  # As for a still image.
_OPEN = 0.85  # A transmission above this is an open area, which only the source can change.
_BEATS_TO_STAND_ALONE = 1.5
WHOLE_SCENE = Note(
    "The whole scene grows brighter or darker, and either the sample or the source may be the "
    "cause. That was left in the frames. An open area beside the sample tells the two apart.",
    "signal-changed",
)
_CHOPPED = Note(
    "With a chopped projector each reading depends on the total that the sample passes, which "
    "varied here but is taken as constant. Chop the source to film a sample.",
    "chopped-projector",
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
    # The places among the piece's readings of those that are observed.
    places = np.flatnonzero(np.concatenate([np.arange(len(r)) < _length(r) for r in runs]))
    with one_blas_thread():
        observations = observe([run for run in runs if has_coding(run)] or runs)
        footage = Footage.of(observations, piece.beats[places], request.correct)
        prior = LearnedPrior(request.prior, request.device, footage.rows[0].size)
        despike = request.correct and observations.readings.traits.interchangeable
        fitted = fit_film(footage, prior, observations.absolute, request.seed, despike)

        film, levels = fitted.film, fitted.levels(piece.middles)
        has_open_area = not observations.absolute or plateau(film.maps[0]) > _OPEN
        is_drift = request.correct and has_open_area and np.ptp(levels) < _IMPLAUSIBLE_DRIFT
        left_in = np.ones_like(levels) if is_drift else levels
        varies = bool(film.path or film.changes or np.ptp(levels))
        misread = varies and blank.optics.chopped == "projector"
        if only and not (film.path or film.changes or np.ptp(left_in) or misread):
            still = _unmoved(piece, [groundwork.whole(piece.takes)] * len(levels))
            return replace(still, levels=levels)

        counts, spikes = (
            np.histogram(places[footage.numbers[chosen]], piece.edges - 0.5)[0]
            for chosen in (film.footage.used, fitted.spikes)
        )
        frames = Frames(film, fitted.layer_sds, piece.middles, counts, fitted.error)
        warnings = [*blank.warnings, *dict.fromkeys(note for run in runs for note in run.warnings)]
        warnings += [WHOLE_SCENE] * bool(np.ptp(left_in)) + [_CHOPPED] * misread
        factors = left_in ** power_of(blank.optics) / unit_of(observations)
        results = []
        for frame in range(len(levels))[piece.kept]:
            own = frames.warnings(frame) if request.correct else []
            result = replace(
                blank,
                image=frames.images[frame],
                uncertainty=frames.sds[frame],
                error_models={"image": frames.error_model(frame, groundwork.scale_error)},
                warnings=[*own, *warnings],
                corrections=[],
                readings_used=int(counts[frame]),
                run_uuids=_uuids(runs, *piece.edges[frame : frame + 2]),
            )
            results.append(scaled(result, float(factors[frame])))
            enough = counts[frame] >= _BEATS_TO_STAND_ALONE * readings_in_beat(footage.grid)
            if enough and own:
                results[-1] = _or_alone(
                    results[-1], groundwork.alone(piece.takes_of(frame)), warnings
                )
    # Frames that were solved alone have had their own corrections.
    lag = film.lag if any(not result.corrections for result in results) else 0.0
    poses, spiked = film.poses(piece.middles), int(spikes[piece.kept].sum())
    return Solved(piece.first, piece.kept, results, poses, levels / left_in, False, lag, spiked)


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


def _or_alone(shared: Result, alone: Result, common: list[str]) -> Result:
    """A frame that the others do not explain may have readings enough of its own."""
    if set(alone.warnings) - set(common):
        return shared
    alone = scaled(alone, plateau(shared.image) if alone.relative else 1.0)
    note = Note("Solved some frames by themselves, as they are unlike the others.", "solved-alone")
    return replace(alone, corrections=[note], warnings=common[:], optics=shared.optics)


def _unmoved(piece: Piece, frames: list[Result]) -> Solved:
    count = len(piece.edges) - 1
    return Solved(piece.first, piece.kept, frames, np.zeros((count, 3)), np.ones(count), True)


def _length(run: Run) -> int:
    """Up to its last reading, or 0 if it has none of use."""
    return len(run) - int(np.argmax(run.taken[::-1])) if has_coding(run) else 0


def _uuids(runs: list[Run], begin: int, end: int) -> list[str]:
    first, last = np.searchsorted(np.cumsum(list(map(len, runs))), [begin, end - 1], "right")
    return [run.info.uuid for run in runs[first : last + 1]]
