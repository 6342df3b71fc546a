"""Which parameters a calibration fits, and how far it lets them go."""

import numpy as np

from thzcam.optics.model import Optics
from thzcam.optics.parameters import OF_DETECTOR, Array, Parameters, Space, widest_spreads

SEARCH_FACTOR = 2.0  # The stand-off is sought within this factor of the one entered.


def space_of(optics: Optics) -> Space:
    """The spreads are wide. They only hold what the readings leave open at its entered value."""
    spreads = widest_spreads(optics, 1.0)._replace(**dict.fromkeys(OF_DETECTOR, 0))
    nearest_mm, furthest_mm = optics.standoff_mm / SEARCH_FACTOR, optics.standoff_mm * SEARCH_FACTOR
    return Space(Parameters.of(optics), spreads, (nearest_mm, furthest_mm))


def standard_errors(space: Space, deviations: Array) -> Parameters:
    """From those of the vector; inf where the prior, not the data, set them."""
    errors = np.full(len(space.free), np.inf)
    errors[space.free] = np.where(deviations < 0.5, deviations * space.spreads[space.free], np.inf)
    if not space.free[0]:
        errors[0] = 0.0  # The masks lie on the sample.
    return Parameters(*errors.tolist())
