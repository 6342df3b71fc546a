"""What is fitted, in coordinates in which the ideal bench is 0 and nothing is infinite."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.model import Optics

Array = NDArray[np.float64]
SEARCH_FACTOR = 2.0  # The stand-off is sought within this factor of the one entered.


class Parameters(NamedTuple):
    standoff_mm: float = 0.0  # Of the first run.
    leak_real: float = 0.0
    leak_imag: float = 0.0
    blur_mm2: float = 0.0
    beam_falloff_per_mm2: float = 0.0
    centre_down_mm: float = 0.0
    centre_across_mm: float = 0.0
    tilt_down_deg: float = 0.0
    tilt_across_deg: float = 0.0
    curvature_per_mm: float = 0.0
    mode_falloff_per_mm2: float = 0.0
    # The rest belong to this measurement and not to the bench.
    shift_down_mm: float = 0.0
    shift_across_mm: float = 0.0
    rotation_deg: float = 0.0
    echo_real: float = 0.0  # Without the phase of the way there and back.
    echo_imag: float = 0.0
    lag: float = 0.0

    @classmethod
    def of(cls, optics: Optics) -> Self:
        return cls(
            optics.standoff_mm,
            optics.leak.real,
            optics.leak.imag,
            optics.blur_mm**2,
            optics.beam_waist_mm**-2,
            optics.beam_centre_mm[0],
            optics.beam_centre_mm[1],
            optics.beam_tilt_deg[0],
            optics.beam_tilt_deg[1],
            1 / optics.beam_radius_mm,
            optics.detector_mode_mm**-2,
        )

    def applied_to(self, optics: Optics, travel_mm: float = 0.0) -> Optics:
        """`optics` with these values, and the sample `travel_mm` further from the wafer."""
        return replace(
            optics,
            standoff_mm=max(0.0, self.standoff_mm + travel_mm),
            detector_mm=optics.detector_mm - travel_mm,
            leak=complex(self.leak_real, self.leak_imag),
            blur_mm=math.sqrt(self.blur_mm2),
            beam_waist_mm=_inverse(math.sqrt(self.beam_falloff_per_mm2)),
            beam_centre_mm=(self.centre_down_mm, self.centre_across_mm),
            beam_tilt_deg=(self.tilt_down_deg, self.tilt_across_deg),
            beam_radius_mm=_inverse(self.curvature_per_mm),
            detector_mode_mm=_inverse(math.sqrt(self.mode_falloff_per_mm2)),
        )

    @property
    def placement(self) -> tuple[float, float, float]:
        return self.shift_down_mm, self.shift_across_mm, self.rotation_deg

    @property
    def echo(self) -> complex:
        return complex(self.echo_real, self.echo_imag)


class Space:
    """The parameters that are free on one bench, as a vector in units of their prior spreads.

    The spreads are wide. They only hold what the readings leave open at its entered value.
    """

    def __init__(self, optics: Optics) -> None:
        self.entered = Parameters.of(optics)
        self.spreads = np.array(_spreads(optics))
        self.free = self.spreads > 0
        nearest_mm, furthest_mm = optics.standoff_mm * SEARCH_FACTOR ** np.array([-1, 1])
        self.standoff_range_mm = float(nearest_mm), float(furthest_mm)
        lowest = Parameters(*np.array(self.entered) - 10 * self.spreads)._replace(
            standoff_mm=nearest_mm, blur_mm2=0, beam_falloff_per_mm2=0, mode_falloff_per_mm2=0
        )
        highest = Parameters(*np.array(self.entered) + 10 * self.spreads)
        amplitudes = ("leak_real", "leak_imag", "echo_real", "echo_imag")  # Their size is below 1.
        lowest = lowest._replace(lag=-0.3, **dict.fromkeys(amplitudes, -0.7))
        highest = highest._replace(
            standoff_mm=furthest_mm, lag=0.9, **dict.fromkeys(amplitudes, 0.7)
        )
        self.bounds = self.vector(lowest), self.vector(highest)

    def vector(self, parameters: Parameters) -> Array:
        return np.asarray(np.array(parameters)[self.free] / self.spreads[self.free])

    def parameters(self, vector: Array) -> Parameters:
        values = np.array(self.entered)
        values[self.free] = vector * self.spreads[self.free]
        return Parameters(*values.tolist())

    def errors(self, deviations: Array) -> Parameters:
        """Standard errors from those of the vector; inf where the prior, not the data, set them."""
        errors = np.full(len(self.free), np.inf)
        errors[self.free] = np.where(deviations < 0.5, deviations * self.spreads[self.free], np.inf)
        if not self.free[0]:
            errors[0] = 0.0  # The masks lie on the sample.
        return Parameters(*errors.tolist())


def _spreads(optics: Optics) -> Parameters:
    """0 for what has no effect on this bench, or none that the target's place does not have."""
    half_mm = max(optics.shape) * optics.pixel_mm / 2
    coherent, diffracting = optics.detection == "coherent", optics.standoff_mm > 0
    tilt_deg = math.degrees(0.5 * optics.wavelength_mm / min(half_mm, 8 * optics.wavelength_mm))
    return Parameters(
        standoff_mm=optics.standoff_mm,
        leak_real=0.4,
        leak_imag=0.3,
        blur_mm2=optics.pixel_mm**2,
        beam_falloff_per_mm2=2 / half_mm**2,
        centre_down_mm=half_mm / 2,
        centre_across_mm=half_mm / 2,
        tilt_down_deg=tilt_deg * coherent,
        tilt_across_deg=tilt_deg * coherent,
        curvature_per_mm=math.radians(tilt_deg) / half_mm * (coherent or diffracting),
        mode_falloff_per_mm2=2 / half_mm**2,
        shift_down_mm=half_mm / 5,
        shift_across_mm=half_mm / 5,
        rotation_deg=6.0,
        echo_real=0.2 * (coherent and diffracting),
        echo_imag=0.2 * (coherent and diffracting),
        lag=0.3,
    )


def _inverse(value: float) -> float:
    return 1 / value if value else math.inf
