"""The data of a result: all that its exports and measurements read."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.results.error_model import ErrorModel, bench_errors, draw_errors
from thzcam.results.grid import Grid

Image = NDArray[np.float64]
MapName = Literal["image", "phase", "thickness_mm"]

MAP_UNITS = {
    "image": "",
    "uncertainty": "",
    "phase": "rad",
    "phase_uncertainty": "rad",
    "thickness_mm": "mm",
    "thickness_uncertainty_mm": "mm",
}
UNCERTAINTY_OF = {
    "image": "uncertainty",
    "phase": "phase_uncertainty",
    "thickness_mm": "thickness_uncertainty_mm",
}
NOTE_KINDS = {"corrections": "correction_kinds", "warnings": "warning_kinds"}
_FACTS = ("sample", "method", "relative", "readings_used", "run_uuids", *NOTE_KINDS, "settings")
_NEEDS = {
    "phase": 'Reconstruct with scene="complex", from runs at two stand-offs',
    "thickness": "Reconstruct a complex scene with a refractive_index",
    "uncertainty": "Only the default method gives one",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ResultData:
    """All maps are (rows, cols), with row 0 on top. Each uncertainty is a standard deviation."""

    image: Image  # Transmission: of the amplitude, or for a bucket detector of the intensity.
    optics: Optics  # As used, after any calibration and refocusing.
    uncertainty: Image | None = None
    phase: Image | None = None  # Radians from the open background, unwrapped.
    phase_uncertainty: Image | None = None
    thickness_mm: Image | None = None
    thickness_uncertainty_mm: Image | None = None
    relative: bool = False  # The gain is unknown, so the brightest plateau was set to 1.
    corrections: list[str] = field(default_factory=list)  # What was put right.
    warnings: list[str] = field(default_factory=list)  # Why to doubt the image.
    method: str = ""
    readings_used: int = 0
    sample: str = ""
    run_uuids: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # The other arguments that made it.
    error_models: dict[str, ErrorModel] = field(default_factory=dict)  # Of "image" and "phase".

    def __post_init__(self) -> None:
        for name in NOTE_KINDS:
            vars(self)[name] = [n if isinstance(n, Note) else Note(n) for n in getattr(self, name)]

    @property
    def rms_uncertainty(self) -> float | None:
        return self.rms_uncertainty_of("image")

    def rms_uncertainty_of(self, name: MapName) -> float | None:
        """In the map's own unit."""
        sd = self.maps.get(UNCERTAINTY_OF[name])
        return None if sd is None else float(np.sqrt(np.mean(sd**2)))

    @property
    def grid(self) -> Grid:
        return Grid((len(self.image), self.image.shape[1]), self.optics.pixel_mm)

    @property
    def maps(self) -> dict[str, Image]:
        """The maps that this result has, by name, with the image first."""
        return {name: values for name in MAP_UNITS if (values := getattr(self, name)) is not None}

    @property
    def leading_map(self) -> MapName:
        """The map that says most: for a plastic, which is nearly clear, its thickness or phase."""
        if self.thickness_mm is not None:
            return "thickness_mm"
        return "image" if self.phase is None else "phase"

    def required_map(self, name: str) -> Image:
        """The map of a name, or an error that says how to get it."""
        if name not in self.maps:
            need = _NEEDS[name.partition("_")[0]]
            raise InputError(f"This result has no {name}. {need}.")
        return self.maps[name]

    def error_draws(self, name: MapName = "image", of_bench: bool = True) -> NDArray[np.float32]:
        """Errors that a map may well have, (draws, rows, cols); none if it has no uncertainty.

        Whatever is computed from the map has the spread that it shows with each of these added.
        `of_bench=False` leaves out what all results of a bench share, such as its gain's error.
        """
        values, sd = self.required_map(name), self.maps.get(UNCERTAINTY_OF[name])
        if sd is None:
            return np.zeros((0, *values.shape), np.float32)
        if name == "thickness_mm" and self.phase_uncertainty is not None:
            mm_per_rad = sd.sum() / (self.phase_uncertainty.sum() or 1)
            return self.error_draws("phase", of_bench) * np.float32(mm_per_rad)
        drawn, model = vars(self).setdefault("_drawn", {}), self.error_models.get(name)
        if name not in drawn:
            ceiling = None if name != "image" else np.inf if self.relative else 1.0
            drawn[name] = draw_errors(values, sd, model, ceiling)
        return np.asarray(drawn[name] + bench_errors(values, model if of_bench else None))

    def facts(self) -> dict[str, Any]:
        """All that it holds beside its maps, as strings, numbers, lists and tables."""
        facts = {name: getattr(self, name) for name in _FACTS} | {"optics": self.optics.settings()}
        for name, kinds in NOTE_KINDS.items():
            facts[kinds] = [getattr(note, "kind", "unknown") for note in facts[name]]
        return dict(json.loads(json.dumps(facts, default=_plain)))

    def summary(self) -> str:
        rows, cols = self.image.shape
        parts = [f"{rows} x {cols} pixels from {self.readings_used} readings by {self.method}"]
        if (rms := self.rms_uncertainty_of(name := self.leading_map)) is not None:
            what = "" if name == "image" else f"{name.removesuffix('_mm')} "
            parts.append(f"{what}uncertainty {f'{rms:.2g} {MAP_UNITS[name]}'.strip()} (rms)")
        if self.relative:
            parts.append("relative, since the gain is unknown")
        return ", ".join(parts)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_drawn"}


def _plain(value: object) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
