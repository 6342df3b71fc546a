"""Least squares from one start, with gain, offset and drift solved linearly and spikes left out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from thzcam.optics.convolution import Field
from thzcam.optics.parameters import Array, Parameters, Space
from thzcam.readings.sequence import SPIKE_SD
from thzcam_calibration.numerics.model import Model

_STEP = 1e-4  # Of finite differences, in prior spreads: far above rounding, far below any bend.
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
        lagged = measurement.readings.lagged(steady, self.parameters.lag)
        return np.hstack([np.ones_like(relative), lagged]) * measurement.weights[:, None]

    @cached_property
    def coefficients(self) -> Array:
        signal = self.model.measurement.signal
        return np.asarray(np.linalg.lstsq(self.columns[self.kept], signal[self.kept])[0])

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(self.model.measurement.signal - self.columns @ self.coefficients)

    @property
    def gains(self) -> Array:
        """At each reading, with the drift."""
        drift = self.model.measurement.drift_basis @ self.coefficients[2:]
        return np.asarray((self.coefficients[1] + drift) / self.scale)

    @property
    def scatter(self) -> float:
        return max(FINEST_SCATTER, float(np.sqrt(np.mean(self.residuals[self.kept] ** 2))))

    def as_read(self, changes: Array, lag: float | None = None) -> Array:
        """What changes of the intensities (readings, k) do to the readings."""
        measurement = self.model.measurement
        changes = (self.gains * measurement.weights)[:, None] * changes
        return measurement.readings.lagged(changes, self.parameters.lag if lag is None else lag)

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

    def ripple_slopes(self, orders: int) -> Field:
        """Of the readings, (readings, orders, orders), as `Ripple.by_vector` takes them."""
        detector = self.model.detector(self.parameters)
        falling = detector.signal_for(self.intensities)
        step = _STEP * (abs(falling).max() or 1)
        response = (detector.reading_of(falling + step) - detector.reading_of(falling)) / step
        slopes = self.model.ripple_slopes(self.parameters, orders).reshape(len(falling), -1)
        return self.as_read(response[:, None] * slopes).reshape(-1, orders, orders)

    def all_slopes(self, space: Space) -> Array:
        """Against the vector of `space`, and then that of the ripple."""
        if not (ripple := self.model.ripple):
            return self.slopes(space)
        by_ripple = ripple.by_vector(self.ripple_slopes(len(ripple.spreads)))
        return np.hstack([self.slopes(space), by_ripple])

    def without_spikes(self) -> Self:
        """Judge every usable reading anew."""
        measurement, misfit = self.model.measurement, self.residuals.copy()
        readings = measurement.readings
        for group in readings.references(readings.usable):
            if len(group) > 2:  # What the repeats agree on is for the model to explain.
                misfit[group] -= np.median(misfit[group])
            misfit[group] /= max(1, measurement.brightness(group))  # For the source's noise.
        sound = readings.surprise(misfit, readings.usable) < SPIKE_SD
        return replace(self, kept=readings.usable & (sound | (abs(misfit) < FINEST_SCATTER)))


def polish(
    start: Solution, space: Space, steps: int, tolerance: float, noise: float | None = None
) -> Solution:
    """Descend until χ² falls by less than `tolerance` a step, and look for spikes again.

    The priors are weighed against the `noise`, which is by default the scatter at the start.
    """
    scatter, kept, ripple = noise or start.scatter, start.kept, start.model.ripple
    count, unbounded = len(space.origin), np.full_like(ripple.vector, np.inf)
    entered = np.r_[space.origin, np.zeros_like(unbounded)]
    visited: dict[bytes, Solution] = {}

    def solution(vector: Array) -> Solution:
        if (key := vector.tobytes()) not in visited:
            model = replace(start.model, ripple=ripple.at(vector[count:]))
            visited[key] = Solution.at(model, space.parameters(vector[:count]), kept)
        return visited[key]

    def residuals(vector: Array) -> Array:
        return np.concatenate([-solution(vector).residuals[kept] / scatter, vector - entered])

    def jacobian(vector: Array) -> Array:
        columns, slopes = solution(vector).columns[kept], solution(vector).all_slopes(space)[kept]
        slopes -= columns @ np.linalg.lstsq(columns, slopes)[0]  # Kaufman's variable projection.
        return np.vstack([slopes / scatter, np.eye(len(vector))])

    first = np.r_[np.clip(space.vector(start.parameters), *space.bounds), ripple.vector]
    bounds = np.r_[space.bounds[0], -unbounded], np.r_[space.bounds[1], unbounded]
    ftol = tolerance / kept.sum()
    best = least_squares(residuals, first, jacobian, bounds, ftol=ftol, max_nfev=steps).x
    return solution(best).without_spikes()
