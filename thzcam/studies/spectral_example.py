"""Monardo and Chi's example: a picture from readings under Gaussian noise, by each method."""

from dataclasses import dataclass

import numpy as np
import skimage.data
from matplotlib.figure import Figure
from skimage.transform import resize

from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.solving import solve
from thzcam.studies.drawing import picture_row
from thzcam.studies.spectral_noise import estimate
from thzcam.studies.study import Row, Study, as_lists, cos2, gaussian_matrix, upright

_VARIANCE, _RATIO = 1.0, 5


@dataclass(frozen=True)
class ExampleTrial:
    """One trial for all methods, so that only one process holds the matrix."""

    side: int

    def run(self) -> list[Row]:
        rng = np.random.default_rng(0)
        truth = resize(skimage.data.camera(), (self.side, self.side))
        matrix = gaussian_matrix(_RATIO * truth.size, truth.size, rng)
        matrix /= np.float32(np.linalg.norm(truth))
        readings = abs(matrix @ truth.ravel().astype(np.complex64)) ** 2
        readings = readings + rng.normal(0, _VARIANCE**0.5, len(readings))
        estimates = {
            "no preprocessing": estimate(matrix, readings, "identity"),
            "made for no noise": estimate(matrix, readings, "noiseless"),
            "optimal": estimate(matrix, readings, _VARIANCE),
            DEFAULT_METHOD: solve(matrix, readings, DEFAULT_METHOD),
        }
        return [
            {
                "side": self.side,
                "method": method,
                "cos2": cos2(x, truth),
                "image": as_lists(upright(x).reshape(truth.shape)),
                "truth": as_lists(truth),
            }
            for method, x in estimates.items()
        ]


def _draw(rows: list[Row]) -> Figure:
    estimates = [("{method}\ncos² = {cos2:.2f}".format(**row), row["image"]) for row in rows]
    return picture_row([("truth", rows[0]["truth"]), *estimates], 1, "gray")


STUDY = Study(lambda quick, pictures: [ExampleTrial(24 if quick else 64)], {"": _draw})
