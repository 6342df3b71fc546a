"""Monardo and Chi's figures 1 to 3: the spectral method when the noise is not as postulated."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from thzcam import spectral
from thzcam.retrieval.solving import solve
from thzcam.studies.drawing import add_legend, grid
from thzcam.studies.study import Pictures, Row, Study, cos2, distinct, gaussian_matrix, where

_POSTULATED_VARIANCES = (0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 7.0)
_TRUE_VARIANCE = 0.5
_NOISES = {"gaussian": f"Gaussian noise, σ² = {_TRUE_VARIANCE}", "poisson": "Poisson noise"}
_POSTULATES: tuple[str | float, ...] = ("identity", "truncation", "noiseless", 0.5, 2.0, "poisson")


def estimate(matrix: NDArray[Any], readings: NDArray[Any], postulated: str | float) -> NDArray[Any]:
    """The spectral method, with `postulated` as `thzcam.spectral` takes it."""
    if isinstance(postulated, str):
        return solve(matrix, readings, "spectral", preprocessing=postulated)
    return solve(matrix, readings, "spectral", preprocessing="gaussian", variance=postulated)


@dataclass(frozen=True)
class ThresholdTrial:
    true_variance: float

    def run(self) -> list[Row]:
        best = spectral.sampling_threshold("gaussian", self.true_variance)
        return [
            {
                "true_variance": self.true_variance,
                "postulated_variance": postulated,
                "threshold": spectral.sampling_threshold(
                    "gaussian", self.true_variance, postulated
                ),
                "optimal_threshold": best,
            }
            for postulated in _POSTULATED_VARIANCES
        ]


@dataclass(frozen=True)
class SimilarityTrial:
    noise: str
    unknowns: int
    ratio: float
    seed: int

    def run(self) -> list[Row]:
        rows = round(self.ratio * self.unknowns)
        rng = np.random.default_rng([self.seed, rows])
        matrix = gaussian_matrix(rows, self.unknowns, rng)
        truth = gaussian_matrix(1, self.unknowns, rng)[0]
        exact = abs(matrix @ (truth / np.linalg.norm(truth))) ** 2
        gaussian = self.noise == "gaussian"
        readings = rng.normal(exact, _TRUE_VARIANCE**0.5) if gaussian else rng.poisson(exact)
        return [
            vars(self)
            | {
                "postulated": postulated,
                "cos2": cos2(estimate(matrix, readings, postulated), truth),
                "predicted_cos2": _predicted(self.ratio, self.noise, postulated),
            }
            for postulated in _POSTULATES
        ]


def _predicted(ratio: float, noise: str, postulated: str | float) -> float:
    return spectral.similarity(ratio, noise, _TRUE_VARIANCE, postulated)


def _threshold_trials(quick: bool, pictures: Pictures) -> list[ThresholdTrial]:
    between = np.arange(0, 7.1, 1 if quick else 0.25).tolist()
    return [ThresholdTrial(variance) for variance in sorted({*between, *_POSTULATED_VARIANCES})]


def _similarity_trials(quick: bool, pictures: Pictures) -> list[SimilarityTrial]:
    unknowns, ratios, repeats = (
        (192, (3, 5, 8, 12), 1) if quick else (1024, (1, 2, 3, 4, 5, 6, 8, 10, 12), 3)
    )
    cases = product(_NOISES, [unknowns], ratios, range(repeats))
    return [SimilarityTrial(*case) for case in cases]


def _draw_thresholds(rows: list[Row]) -> Figure:
    figure, [[axes]] = grid(1, 1, (6.4, 4.2))
    true = distinct(rows, "true_variance")
    for postulated in _POSTULATED_VARIANCES:
        curve = where(rows, postulated_variance=postulated)
        axes.plot(true, [row["threshold"] for row in curve], label=f"made for σ² = {postulated:g}")
    axes.plot(true, [row["optimal_threshold"] for row in curve], "k--", label="optimal")
    axes.set(xlabel="true noise variance σ²", ylabel="sampling threshold m/n", ylim=(0, 16))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _draw_similarities(rows: list[Row]) -> Figure:
    figure, panels = grid(1, len(_NOISES), (5, 3.8), sharey=True)
    ratios = np.linspace(1, max(distinct(rows, "ratio")), 45)
    for axes, (noise, title) in zip(panels.flat, _NOISES.items(), strict=True):
        for index, postulated in enumerate(_POSTULATES):
            name = postulated if isinstance(postulated, str) else f"gaussian, σ² = {postulated:g}"
            theory = [_predicted(ratio, noise, postulated) for ratio in ratios]
            axes.plot(ratios, theory, f"C{index}", label=name)
            trials = where(rows, noise=noise, postulated=postulated)
            axes.plot([t["ratio"] for t in trials], [t["cos2"] for t in trials], f"C{index}.")
        axes.set(title=title, xlabel="m/n")
        axes.grid(alpha=0.3)
    panels[0, 0].set_ylabel(f"cos²: theory, and trials at n = {rows[0]['unknowns']}")
    add_legend(figure, columns=len(_POSTULATES))
    return figure


THRESHOLDS = Study(_threshold_trials, {"": _draw_thresholds})
SIMILARITY = Study(_similarity_trials, {"": _draw_similarities})
