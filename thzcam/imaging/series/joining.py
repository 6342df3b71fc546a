"""Joins the solved pieces: one path, one drift, one scale and one list of corrections."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from thzcam.control import checkpoint
from thzcam.imaging.request import Request
from thzcam.imaging.series.footage import power_of
from thzcam.imaging.series.groundwork import Groundwork
from thzcam.imaging.series.reel import Piece, Reel
from thzcam.imaging.series.solving import WHOLE_SCENE, Solved, scaled, solve_piece
from thzcam.notes import Note
from thzcam.readings.lockin_phase import Values
from thzcam.results.result import Result
from thzcam.results.series.series import Series
from thzcam.retrieval.levels import plateau

Mapper = Callable[[Callable[[Piece], Solved], list[Piece]], Iterable[Solved]]
_NOTABLE = 0.04  # A variation of the whole scene that deserves a warning.
_LEAST_LAG = 0.03  # Less than this is undone too, but is within the error of its fit.


def solve_series(reel: Reel, request: Request, mapper: Mapper = map) -> Series:
    """It follows the control in force, and reports its progress in frames."""
    pieces = list(reel.pieces())
    checkpoint((0, len(reel)))
    groundwork, solved = Groundwork.of(reel, request), []
    for each in mapper(partial(solve_piece, groundwork=groundwork, only=len(pieces) == 1), pieces):
        solved.append(each)
        checkpoint((each.first + each.kept.stop, len(reel)))

    places, turns, levels = _chained(solved)
    frames = [frame for each in solved for frame in each.frames]
    notes = [*dict.fromkeys(note for frame in frames for note in frame.corrections)]
    if not solved[0].finished:
        removed = np.concatenate([each.levels[each.kept] for each in solved])
        power = power_of(frames[0].optics)
        if len(solved) > 1 and not _steadies(frames, removed**power, levels**power):
            doubt = [WHOLE_SCENE] * bool(np.ptp(removed) > _NOTABLE)
            frames = [replace(f, warnings=[*dict.fromkeys([*f.warnings, *doubt])]) for f in frames]
            levels = np.ones_like(levels)
        notes = [*reel.notes, *groundwork.blank.corrections, *_notes(solved, levels), *notes]
        for each in solved:
            each.frames.clear()  # So that each is freed as it is replaced.
        _bring_to_scale(frames, (removed / levels) ** power)
    elif len({*map(id, frames)}) > 1:  # Each frame has its own.
        notes = [*reel.notes, *groundwork.blank.corrections]
    return Series(
        frames=frames,
        times_s=reel.frame_times_s,
        shifts_mm=np.column_stack([places.imag, places.real]) * frames[0].optics.pixel_mm,
        turns_deg=np.degrees(turns),
        source_levels=levels,
        timed=reel.timed,
        start_time=reel.start_time,
        corrections=notes,
        run_uuids=reel.run_uuids,
    )


def _chained(solved: list[Solved]) -> tuple[Values, Values, Values]:
    """For each frame, a point of the sample (across + i down), its turn and the source's level.

    Each piece knows these only up to a constant, which the frame before its first one settles.
    """
    places, turns, levels = [0j], [0.0], [1.0]
    for each in solved:
        shifts, angles = each.poses[:, 1] + 1j * each.poses[:, 0], each.poses[:, 2]
        link = max(0, each.kept.start - 1)
        turned = angles[each.kept] - angles[link]
        places += list(shifts[each.kept] + (places[-1] - shifts[link]) * np.exp(-1j * turned))
        turns += list(turns[-1] + turned)
        levels += list(levels[-1] * each.levels[each.kept] / each.levels[link])
    return np.array(places[1:]), np.array(turns[1:]), np.divide(levels[1:], np.mean(levels[1:]))


def _steadies(frames: list[Result], removed: Values, levels: Values) -> bool:
    """Whether the brightest plateau varies less without the drift, as it must if that is real."""
    as_read = np.array([plateau(frame.image) for frame in frames]) * removed
    return bool(np.std(as_read / levels) <= np.std(as_read))


def _bring_to_scale(frames: list[Result], factors: Values) -> None:
    """With an unknown gain, the brightest plateau of the whole series is 1."""
    if frames[0].relative:
        brightest = max(plateau(f.image) * each for f, each in zip(frames, factors, strict=True))
        factors = factors / (brightest or 1.0)
    for number, factor in enumerate(factors):
        frame = frames[number] = scaled(frames[number], float(factor))
        if not frame.relative:
            frames[number] = replace(frame, image=frame.image.clip(max=1))


def _notes(solved: list[Solved], levels: Values) -> list[Note]:
    notes = []
    if count := sum(each.spikes for each in solved):
        spikes = "1 spike" if count == 1 else f"{count} spikes"
        notes.append(Note(f"Dropped {spikes} from the series.", "spikes"))
    if drift := np.ptp(levels):
        text = f"The whole scene varied by {100 * drift:.1f} %: removed that as the source's drift."
        notes.append(Note(text, "drift"))
    if abs(lag := np.median([each.lag for each in solved])) > _LEAST_LAG:
        notes.append(
            Note(f"Removed a lag of {100 * lag:.0f} % from one reading to the next.", "lag")
        )
    return notes
