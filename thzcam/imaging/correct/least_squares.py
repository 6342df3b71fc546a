"""A linear fit under a Gaussian prior of unit width, of a few bounded and many free unknowns."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from thzcam.readings.lockin_phase import Values


class Amounts(NamedTuple):
    bounded: Values
    free: Values
    covariance: Values  # Of the bounded ones.
    free_chi2: float  # What the free ones gain by themselves, for each direction that is seen.


def solve_bounded(
    columns: Values, misfit: Values, centre: Values, bounds: tuple[Values, Values]
) -> Amounts:
    """`columns` are (unknowns, readings) in units of the noise, and the bounded ones come first."""
    few, many = slice(len(bounds[0])), slice(len(bounds[0]), None)
    curvature, slope = columns @ columns.T + np.eye(len(columns)), columns @ misfit + centre
    # The free ones follow the others linearly, which leaves a small problem for the slow solver.
    spread = np.linalg.inv(curvature[many, many])
    alone, following = spread @ slope[many], spread @ curvature[many, few]
    reduced = curvature[few, few] - curvature[few, many] @ following
    root = np.linalg.cholesky(reduced)
    wanted = np.linalg.solve(root, slope[few] - curvature[few, many] @ alone)
    bounded = lsq_linear(root.T, wanted, bounds, "bvls").x
    seen = max(1.0, len(spread) - float(np.trace(spread)))
    free, covariance = alone - following @ bounded, np.linalg.inv(reduced).astype(float)
    return Amounts(bounded, free, covariance, float(slope[many] @ alone) / seen)
