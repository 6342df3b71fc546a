"""The data of a result: all that its exports and measurements read."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.notes import Note
from thzcam.optics.model import Optics

Image = NDArray[np.float64]

MAP_UNITS = {
    "image": "",
    "uncertainty": "",
    "phase": "rad",
    "phase_uncertainty": "rad",
    "thickness_mm": "mm",
    "thickness_uncertainty_mm": "mm",
}
NOTE_KINDS = {"corrections": "correction_kinds", "warnings": "warning_kinds"}
_FACTS = (
    "sample",
    "method",
    "relative",
    "readings_used",
    "run_uuids",
    "corrections",
    "warnings",
    "settings",
)


@dataclass(frozen=True, kw_only=True, eq=False)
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

    def __post_init__(self) -> None:
        for name in NOTE_KINDS:
            vars(self)[name] = [n if isinstance(n, Note) else Note(n) for n in getattr(self, name)]

    @property
    def rms_uncertainty(self) -> float | None:
        return None if self.uncertainty is None else float(np.sqrt(np.mean(self.uncertainty**2)))

    @property
    def maps(self) -> dict[str, Image]:
        """The maps that this result has, by name, with the image first."""
        return {name: values for name in MAP_UNITS if (values := getattr(self, name)) is not None}

    def facts(self) -> dict[str, Any]:
        """All that it holds beside its maps, as strings, numbers, lists and tables."""
        facts = {name: getattr(self, name) for name in _FACTS} | {"optics": self.optics.settings()}
        for name, kinds in NOTE_KINDS.items():
            facts[kinds] = [getattr(note, "kind", "unknown") for note in facts[name]]
        return dict(json.loads(json.dumps(facts, default=_plain)))


def _plain(value: object) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
