"""The numbers that describe a bench, which are also the keys of `[optics]`."""

import math
from dataclasses import dataclass
from numbers import Complex
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from thzcam.optics.limits import MAX_LENGTH_MM, MIN_LENGTH_MM, check_size
from thzcam.validation import Count, Finite, Number, check_fields, valid


def _not_zero(value: float) -> float:
    if not abs(value) > 1e-100:  # Its inverse must be finite too.
        raise ValueError("Input should be a number other than 0")
    return value


def _far_or_infinite(distance_mm: float) -> float:
    if MAX_LENGTH_MM < distance_mm < math.inf:
        raise ValueError(f"Input should be at most {MAX_LENGTH_MM:g}, or inf")
    return distance_mm


def _amplitude(value: object) -> complex:
    parts = (value.real, value.imag) if isinstance(value, Complex) else value
    amplitude = complex(*valid("An amplitude", parts, tuple[Finite, Finite]))
    if abs(amplitude) >= 1:
        raise ValueError("The size of this amplitude should be below 1")
    return amplitude


Distance = Annotated[Finite, Field(ge=0, le=MAX_LENGTH_MM)]
Size = Annotated[Distance, Field(ge=MIN_LENGTH_MM)]
Width = Annotated[Number, Field(ge=MIN_LENGTH_MM)]  # May be inf.
Place = Annotated[Finite, Field(ge=-MAX_LENGTH_MM, le=MAX_LENGTH_MM)]
Amplitude = Annotated[complex, BeforeValidator(_amplitude)]  # A number, or (real, imaginary).

# What no fit changes, so that runs, benches and calibrations belong together only if these agree.
FIXED = ("shape", "pixel_mm", "wavelength_mm", "detection", "chopped", "holder")


@dataclass(frozen=True)
class Description:
    """A bench, ideal by default. Pairs are (row, column), measured from the middle of the grid."""

    shape: tuple[Count, Count]
    pixel_mm: Size
    wavelength_mm: Size
    standoff_mm: Distance  # From the wafer to the sample.
    # From the sample to the detector; inf behind a lens.
    detector_mm: Annotated[Number, Field(ge=0), AfterValidator(_far_or_infinite)]
    propagation: Literal["rayleigh-sommerfeld", "fresnel"] = "rayleigh-sommerfeld"
    detection: Literal["coherent", "bucket"] = "coherent"
    # Reading per unit intensity; None if unknown.
    gain: Annotated[Finite, AfterValidator(_not_zero)] | None = None
    offset: Finite = 0.0
    leak: Amplitude = 0j  # What passes a blocked pixel.
    blur_mm: Distance = 0.0  # The diffusion length in the wafer.
    beam_waist_mm: Width = math.inf
    beam_centre_mm: tuple[Place, Place] = (0.0, 0.0)
    beam_tilt_deg: tuple[Finite, Finite] = (0.0, 0.0)
    # Of the wavefront; negative if it converges.
    beam_radius_mm: Annotated[Number, AfterValidator(_not_zero)] = math.inf
    detector_mode_mm: Width = math.inf
    signal_phase_deg: Finite | None = None  # In a lock-in's X-Y plane, which sets the gain's sign.
    chopped: Literal["source", "projector"] = "source"
    holder: Literal["opaque", "none"] = "opaque"

    def __post_init__(self) -> None:
        check_fields(self)
        check_size(self.shape)

    def differences(self, other: "Description") -> dict[str, tuple[object, object]]:
        """This bench's and the other's value of each `FIXED` key in which they differ."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in FIXED}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
