"""The discrete diffraction transform of a bench, as explicit matrices."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import savemat

from thzcam.errors import InputError, require_choice
from thzcam.optics.diffraction import kernel
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable

MAX_PIXELS = 4096  # Each matrix then takes 134 MB.


def check_matrices(optics: Optics, path: StrPath, overwrite: bool = False) -> None:
    """Refuse, before any work is done, what `save_matrices` could not write."""
    require_choice("format for the matrices", Path(path).suffix.lower(), (".npz", ".mat"))
    if (pixels := optics.shape[0] * optics.shape[1]) > MAX_PIXELS:
        raise InputError(
            f"The matrices of a grid of {pixels:,} pixels are beyond the limit of {MAX_PIXELS:,} "
            "pixels. optics.transfer applies them without forming them."
        )
    check_replaceable(path, overwrite)


def save_matrices(optics: Optics, path: StrPath, overwrite: bool = False) -> None:
    """Write `D_MS`, `D_SD` and the maps `beam` and `pickup`, for NumPy (.npz) or MATLAB (.mat).

    Pixels are numbered row by row. There is no `D_SD` behind a lens.
    """
    check_matrices(optics, path, overwrite)
    transfer = optics.transfer
    arrays: dict[str, Any] = {
        "beam": transfer.beam[transfer.window],
        "pickup": transfer.pickup[transfer.window],
        "D_MS": _matrix(optics, optics.standoff_mm),
    }
    if np.isfinite(optics.detector_mm):
        arrays["D_SD"] = _matrix(optics, optics.detector_mm)
    with new_file(path, overwrite) as content:
        if Path(path).suffix.lower() == ".mat":
            savemat(content, arrays)
        else:
            np.savez(content, **arrays)


def _matrix(optics: Optics, distance_mm: float) -> NDArray[np.complex64]:
    quadrant = kernel(
        optics.shape, optics.pixel_mm, optics.wavelength_mm, distance_mm, optics.propagation
    ).astype(np.complex64)
    down, across = (abs(np.arange(side)[:, None] - np.arange(side)) for side in optics.shape)
    return np.asarray(quadrant[down[:, None, :, None], across[:, None]].reshape(quadrant.size, -1))
