"""How each map of a result is titled and coloured, in the figure and in the window alike."""

from typing import NamedTuple

import numpy as np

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
