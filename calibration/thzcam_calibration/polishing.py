"""Least squares from one start, with gain, offset and drift solved linearly and spikes left out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from thzcam.optics.parameters import Array, Parameters, Space
from thzcam.readings.sequence import SPIKE_SD
from thzcam_calibration.model import Model

_STEP = 1e-4  # Of finite differences, in prior spreads.
FINEST_SCATTER = 1e-6  # Keeps exact data from dividing by 0.


@dataclass(frozen=True)
class Solution:
    """One set of parameters, and how it explains the readings that are `kept`."""

    model: Model
    parameters: Parameters
    kept: NDArray[np.bool_]
    intensities: Array

    @classmethod
    def at(cls, model: Model, parameters: Parameters, kept: NDArray[np.bool_]) -> Self:
        return cls(model, parameters, kept, model.intensities([parameters])[:, 0])

    @cached_property
    def scale(self) -> float:
        return float(abs(self.intensities).max()) or 1.0

    @cached_property
    def columns(self) -> Array:
        """What the offset, the gain and each term of the drift multiply."""
        measurement, relative = self.model.measurement, self.intensities[:, None] / self.scale
        steady = np.hstack([relative, relative * measurement.drift_basis])
        return np.hstack(
            [np.ones_like(relative), measurement.readings.lagged(steady, self.parameters.lag)]
        )

    @cached_property
    def coefficients(self) -> Array:
        signal = self.model.measurement.signal
        return np.asarray(np.linalg.lstsq(self.columns[self.kept], signal[self.kept])[0])

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(self.model.measurement.signal - self.columns @ self.coefficients)

    @property
    def scatter(self) -> float:
        return max(FINEST_SCATTER, float(np.sqrt(np.mean(self.residuals[self.kept] ** 2))))

    def as_read(self, changes: Array, lag: float | None = None) -> Array:
        """What changes of the intensities (readings, k) do to the readings."""
        measurement = self.model.measurement
        gain = (self.coefficients[1] + measurement.drift_basis @ self.coefficients[2:]) / self.scale
        return measurement.readings.lagged(
            gain[:, None] * changes, self.parameters.lag if lag is None else lag
        )

    def slopes(self, space: Space) -> Array:
        """Of the readings against the vector of `space`, whose last entry is the lag."""
        vector = space.vector(self.parameters)
        *trials, lagging = (space.parameters(v) for v in vector + _STEP * np.eye(len(vector)))
        # A bucket's model propagates every mask, so its slopes come from the camera's own grid.
        bucket = self.model.measurement.optics.detection == "bucket"
        model = replace(self.model, refinement=1) if bucket else self.model
        intensities = model.intensities([space.parameters(vector), *trials])
        here = self.intensities[:, None]
        by_lag = self.as_read(here, lagging.lag) - self.as_read(here)
        return np.hstack([self.as_read(intensities[:, 1:] - intensities[:, :1]), by_lag]) / _STEP

    def without_spikes(self) -> Self:
        """Judge every usable reading anew."""
        measurement, misfit = self.model.measurement, self.residuals.copy()
        readings = measurement.readings
        for group in readings.references(readings.usable):
            misfit[group] /= max(1, measurement.brightness(group))  # For the source's noise.
        sound = readings.surprise(misfit, readings.usable) < SPIKE_SD
        return replace(self, kept=readings.usable & (sound | (abs(misfit) < FINEST_SCATTER)))


def polish(start: Solution, space: Space, steps: int, tolerance: float) -> Solution:
    """Descend until χ² falls by less than `tolerance` a step, and look for spikes again."""
    scatter, kept, entered = start.scatter, start.kept, space.vector(space.entered)
    visited: dict[bytes, Solution] = {}

    def solution(vector: Array) -> Solution:
        if (key := vector.tobytes()) not in visited:
            visited[key] = Solution.at(start.model, space.parameters(vector), kept)
        return visited[key]

    def residuals(vector: Array) -> Array:
        return np.concatenate([-solution(vector).residuals[kept] / scatter, vector - entered])

    def jacobian(vector: Array) -> Array:
        columns, slopes = solution(vector).columns[kept], solution(vector).slopes(space)[kept]
        slopes -= columns @ np.linalg.lstsq(columns, slopes)[0]  # Kaufman's variable projection.
        return np.vstack([slopes / scatter, np.eye(len(vector))])

    first = np.clip(space.vector(start.parameters), *space.bounds)
    ftol = tolerance / kept.sum()
    best = least_squares(residuals, first, jacobian, space.bounds, ftol=ftol, max_nfev=steps).x
    return solution(best).without_spikes()
