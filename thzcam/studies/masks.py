"""Reiche and Jung's figure 10: what diffraction leaves of a mask."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from thzcam.optics.masks import bernoulli
from thzcam.studies.drawing import picture_row
from thzcam.studies.image_trial import paper_optics
from thzcam.studies.pictures import SHAPE
from thzcam.studies.study import Row, Study, as_lists

_LEAST_GAIN = 0.1  # A mode counts as surviving if it keeps this share of its amplitude.


@dataclass(frozen=True)
class MaskTrial:
    standoff_mm: float

    def run(self) -> list[Row]:
        propagate = paper_optics(self.standoff_mm).transfer.propagate
        mask = bernoulli(SHAPE, 1)[0].astype(float)
        amplitude = abs(propagate(mask))
        single_pixels = np.eye(mask.size).reshape(-1, *SHAPE)
        gains = np.linalg.svdvals(propagate(single_pixels).reshape(mask.size, -1))
        row = {
            "standoff_mm": self.standoff_mm,
            "correlation": float(np.corrcoef(mask.ravel(), amplitude.ravel())[0, 1]),
            "surviving_modes": int((gains > _LEAST_GAIN).sum()),
            "amplitude": as_lists(amplitude),
        }
        return [row]


def _draw(rows: list[Row]) -> Figure:
    title = "{standoff_mm:g} mm\ncorrelation {correlation:.2f}"
    figure = picture_row([(title.format(**row), row["amplitude"]) for row in rows], 1.4, "magma")
    figure.colorbar(figure.axes[0].images[0], ax=figure.axes, label="amplitude", shrink=0.75)
    return figure


STUDY = Study(lambda quick, pictures: [MaskTrial(mm) for mm in (0.0, 1.0, 10.0, 20.0)], {"": _draw})
