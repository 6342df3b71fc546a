"""How each map of a result is titled and coloured, in the figure and in the window alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.results.data import Image, ResultData


class Panel(NamedTuple):
    title: str
    values: Image
    colours: str  # The name of a Matplotlib colour map.
    limits: tuple[float, float]


def panels_of(result: ResultData) -> dict[str, Panel]:
    """A panel for each map that the result has, under the name of its field."""
    quantity = "Intensity" if result.optics.detection == "bucket" else "Amplitude"
    titles = {
        "image": f"{quantity} transmission" + (" (relative)" if result.relative else ""),
        "phase": "Phase (rad)",
        "thickness_mm": "Thickness (mm)",
        "uncertainty": "Uncertainty (1σ)",
        "phase_uncertainty": "Phase uncertainty (1σ, rad)",
        "thickness_uncertainty_mm": "Thickness uncertainty (1σ, mm)",
    }
    return {
        name: Panel(titles[name], values, *_colouring(name, values))
        for name, values in result.maps.items()
    }


def _colouring(name: str, values: Image) -> tuple[str, tuple[float, float]]:
    known = values[np.isfinite(values)]
    lowest, highest = float(known.min(initial=0)), float(known.max(initial=0))
    reach = max(-lowest, highest) or 1.0
    return {
        "image": ("gray", (0.0, max(highest, 1.0))),
        "phase": ("RdBu_r", (-reach, reach)),  # Unwrapped, so not cyclic; the background is 0.
        "thickness_mm": ("viridis", (lowest, highest or reach)),
    }.get(name, ("magma", (0.0, reach)))


def thumbnail(result: ResultData, side_px: int = 64) -> NDArray[np.uint8]:
    """The leading map in its colours, (height, width, 3), with `side_px` along its longer side."""
    from matplotlib import colormaps
    from PIL.Image import Resampling, fromarray

    _, values, colours, (low, high) = panels_of(result)[result.leading_map]
    picture = fromarray(colormaps[colours]((values - low) / (high - low), bytes=True)[..., :3])
    width, height = (max(1, round(side * side_px / max(picture.size))) for side in picture.size)
    return np.asarray(picture.resize((width, height), Resampling.BOX))
