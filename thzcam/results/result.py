"""`Result`: an image, how far to trust it, and how it was made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath

Image = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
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

    @property
    def rms_uncertainty(self) -> float | None:
        return None if self.uncertainty is None else float(np.sqrt(np.mean(self.uncertainty**2)))

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write a figure (.png, .pdf) or the numbers (.npy, .tiff, .csv, .h5)."""
        from thzcam.results.export.formats import export

        export(self, path, overwrite)
