"""One trial of Reiche and Jung's: a picture, a matrix, a method, and no noise."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import structural_similarity

from thzcam.optics.masks import bernoulli
from thzcam.optics.model import Optics
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.published import DIFFRACTION_OPTIONS
from thzcam.retrieval.solving import solve
from thzcam.studies.pictures import COUNT, SHAPE
from thzcam.studies.study import Pictures, Row, as_lists, cos2, gaussian_matrix, upright

RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
# Any other name is a method as it is. Each is told that the picture is real, unless it says not.
_VARIANTS: dict[str, dict[str, Any]] = {
    "deepinit-clipped": {"method": "deepinit", "clip": True},
    "twf-complex": {"method": "twf", "real": False},
    "spectral-truncation": {"method": "spectral", "preprocessing": "truncation"},
}


def paper_optics(standoff_mm: float) -> Optics:
    return Optics(SHAPE, 0.5, 0.856, standoff_mm, detector_mm=175.0, propagation="fresnel")


@dataclass(frozen=True)
class ImageTrial:
    standoff_mm: float | None  # None for a complex Gaussian matrix.
    sampling_rate: float
    picture: int  # Its place in the data set, and the seed of the matrix and of the method.
    dataset: str
    method: str
    truth: list[list[float]]

    def run(self) -> list[Row]:
        truth = np.array(self.truth)
        matrix = _matrix(self.standoff_mm, round(self.sampling_rate * truth.size), self.picture)
        intensities = abs(matrix @ truth.ravel()) ** 2
        _warm_up(self.method, self.dataset)
        started_s = time.process_time()
        x = _solve(
            matrix,
            intensities,
            self.method,
            self.dataset,
            seed=self.picture,
            **({} if self.standoff_mm is None else DIFFRACTION_OPTIONS.get(self.method, {})),
        )
        cpu_s = time.process_time() - started_s
        image = upright(x).clip(0, 1).reshape(SHAPE)
        row = {name: value for name, value in vars(self).items() if value is not None} | {
            "ssim": float(structural_similarity(truth, image, data_range=1)),
            "psnr_db": float(-10 * np.log10(np.mean((image - truth) ** 2) + 1e-16)),
            "cos2": cos2(x, truth),
            "cpu_s": cpu_s,
            "image": as_lists(image),
        }
        return [row]


def image_trials(
    pictures: Pictures,
    methods: Sequence[str],
    quick: bool,
    standoffs_mm: Sequence[float | None] = (None,),
) -> list[ImageTrial]:
    """Every combination, with those that share a matrix next to each other."""
    rates, count = (RATES[0:5:2], 1) if quick else (RATES, COUNT)
    return [
        ImageTrial(standoff_mm, rate, index, name, method, as_lists(pictures[name][index]))
        for standoff_mm, rate, index, name, method in product(
            standoffs_mm, rates, range(count), pictures, methods
        )
    ]


def _solve(
    matrix: NDArray[Any], intensities: NDArray[Any], method: str, dataset: str, **options: Any
) -> NDArray[Any]:
    prior = None if method == DEFAULT_METHOD else dataset
    variant: dict[str, Any] = {"real": True} | _VARIANTS.get(method, {"method": method})
    return solve(matrix, intensities, shape=SHAPE, prior=prior, **variant | options)


@cache
def _warm_up(method: str, dataset: str) -> None:
    """Load libraries, weights and compiled code, so that no trial is timed with them."""
    matrix = gaussian_matrix(32, SHAPE[0] * SHAPE[1], np.random.default_rng(0))
    _solve(matrix, abs(matrix.sum(axis=1) / 2) ** 2, method, dataset)


@lru_cache(maxsize=1)
def _matrix(standoff_mm: float | None, rows: int, seed: int) -> NDArray[np.complex64]:
    if standoff_mm is None:
        return gaussian_matrix(rows, SHAPE[0] * SHAPE[1], np.random.default_rng([seed, rows]))
    return paper_optics(standoff_mm).matrix(bernoulli(SHAPE, rows, seed), np.float32)
