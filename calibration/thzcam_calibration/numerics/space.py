"""Which parameters a calibration fits, and how far it lets them go."""

import numpy as np

from thzcam.optics.model import Optics
from thzcam.optics.parameters import OF_DETECTOR, Array, Parameters, Space, widest_spreads

SEARCH_FACTOR = 2.0  # The stand-off is sought within this factor of the one entered.
RESPONSES = ("compression", "log_exponent")  # Held, unless the readings clearly call for one.


def space_of(optics: Optics) -> Space:
    """The spreads are wide. They only hold what the readings leave open at its entered value."""
    spreads = widest_spreads(optics, 1.0)._replace(**dict.fromkeys(OF_DETECTOR, 0))
    nearest_mm, furthest_mm = optics.standoff_mm / SEARCH_FACTOR, optics.standoff_mm * SEARCH_FACTOR
    # The gain is solved for, so the compression is counted at a gain of 1, where no entry holds.
    return Space(Parameters.of(optics)._replace(compression=0), spreads, (nearest_mm, furthest_mm))


def with_response(space: Space, name: str, optics: Optics, brightest: float) -> Space:
    """With one of the `RESPONSES` set free. `brightest` is the highest reading at a gain of 1."""
    spread = getattr(widest_spreads(optics, brightest), name)
    spreads = Parameters(*space.spreads)._replace(**{name: spread})
    return Space(space.entered, spreads, space.standoff_range_mm)


def standard_errors(space: Space, deviations: Array) -> Parameters:
    """From those of the vector; inf where the prior, not the data, set them."""
    errors = np.full(len(space.free), np.inf)
    errors[space.free] = np.where(deviations < 0.5, deviations * space.spreads[space.free], np.inf)
    if not space.free[0]:
        errors[0] = 0.0  # The masks lie on the sample.
    return Parameters(*errors.tolist())
