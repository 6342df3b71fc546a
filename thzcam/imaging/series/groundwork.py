"""What is settled once for a series, from its first readings: the bench and the scene's kind."""

from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thzcam.control import Control, checkpoint
from thzcam.imaging.pipeline import Stages, run_pipeline
from thzcam.imaging.request import Request
from thzcam.imaging.series.footage import readings_in_beat
from thzcam.imaging.series.reel import Reel, Take, has_coding
from thzcam.optics.model import Optics
from thzcam.results.result import Result
from thzcam.storage.run import Run

_OPENING_BEATS = 8
_WELL_EXPLAINED = 0.3  # No bench explains a sample that moves this well, but for noise.
# The kinds of note that the series makes for itself, or that a sample in motion would cause.
_OF_READINGS = {"incomplete", "left-out", "spikes", "drift", "lag", "offset", "faded-to-tv"}
_OF_BENCH = {"no-signal", "no-modulation", "polarity", "out-of-step", "out-of-reach", "calibration"}


@dataclass(frozen=True, eq=False)
class Groundwork:
    request: Request
    blank: Result  # With the notes and settings that hold for every frame.
    stated: Optics  # Of the first run.
    scale_error: float  # Relative: what the gain, or the lack of one, leaves in every frame.

    @classmethod
    def of(cls, reel: Reel, request: Request) -> Self:
        runs = _usable(reel.opening(_OPENING_BEATS * readings_in_beat(reel.grid)))
        runs = runs or _usable(reel.takes[:1])
        stated = request.applied_to(runs)[0].optics
        # A few frames together would pass their motion off as a phase.
        one_frame = sum(map(len, runs)) <= reel.edges[1]
        scene = "real" if request.scene == "auto" and not one_frame else request.scene
        scene = "complex" if stated.detection == "field" else scene  # Footage holds only powers.
        stages = stages_of(runs, replace(request, scene=scene))
        result = stages.result
        moved = "moved" in _kinds(result.warnings)
        trusted = stages.corrected.quick.unexplained < _WELL_EXPLAINED and not moved
        is_complex = result.phase is not None and (scene == "complex" or not moved)
        lasting = _OF_BENCH | ({"uncalibrated", "too-bright", "shifts-phase"} if trusted else set())
        corrections = [
            note
            for note, kind in zip(result.corrections, _kinds(result.corrections), strict=True)
            if kind == "sign" or (kind not in _OF_READINGS and (trusted or is_complex))
        ]
        blank = Result(
            image=np.zeros(reel.grid),
            optics=result.optics if trusted else stated,
            relative=result.relative if trusted else stated.gain is None,
            corrections=corrections,
            warnings=[w for w in result.warnings if getattr(w, "kind", "") in lasting],
            method=result.method,
            sample=result.sample,
            settings=result.settings | {"scene": request.scene},
        )
        scale_error = result.error_models["image"].bench_error if result.error_models else 0.0
        kind = "complex" if is_complex else "real"
        return cls(replace(request, scene=kind), blank, stated, scale_error)

    def runs(self, takes: list[Take]) -> list[Run]:
        """Under the optics that were found."""
        runs, found = self.request.applied_to([take.run() for take in takes]), self.blank.optics
        if found == self.stated:
            return runs
        shift_mm = found.standoff_mm - self.stated.standoff_mm
        return [r.with_optics(found.at_standoff(r.optics.standoff_mm + shift_mm)) for r in runs]

    def whole(self, takes: list[Take]) -> Result:
        """What `reconstruct` gives."""
        request = replace(self.request, scene=self.blank.settings["scene"])
        return stages_of(_usable(takes), request).result

    def alone(self, takes: list[Take]) -> Result:
        """The result of some readings, with nothing shared but the bench."""
        runs = [run for run in self.runs(takes) if has_coding(run)]
        request = replace(self.request, calibration=None, standoff_mm=runs[0].optics.standoff_mm)
        result = stages_of(runs, request).result
        return replace(result, settings=self.blank.settings)


def stages_of(runs: list[Run], request: Request) -> Stages:
    """It stops with the series, but its steps are not the series' progress."""
    outer = copy_context()
    return run_pipeline(runs, request, Control(lambda: outer.run(checkpoint)))


def _usable(takes: list[Take]) -> list[Run]:
    return [run for take in takes if has_coding(run := take.run())]


def _kinds(notes: list[str]) -> list[str]:
    return [getattr(note, "kind", "unknown") for note in notes]
