"""The numbers that describe a bench, which are also the keys of `[optics]`."""

import math
from dataclasses import dataclass, field
from numbers import Complex
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from thzcam.errors import InputError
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
    if not isinstance(value, Complex):
        value = complex(*valid("An amplitude", value, tuple[Finite, Finite]))
    if not abs(amplitude := complex(value)) < 1:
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
    detection: Literal["coherent", "bucket", "field"] = "coherent"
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
    echo: Amplitude = 0j  # Of a round trip from an opaque part of the sample to the wafer.
    # The beam over its Gaussian is exp(Σ weight · cosine down · cosine across), by their orders.
    beam_ripple: tuple[tuple[tuple[Finite, Finite], ...], ...] | None = field(
        default=None, repr=False
    )
    response_exponent: Annotated[Finite, Field(ge=0.2, le=5)] = 1.0  # 0.5 reads the amplitude.
    saturation: Annotated[Number, Field(gt=0)] = (
        math.inf
    )  # The most that a reading exceeds offset by.

    def __post_init__(self) -> None:
        check_fields(self)
        check_size(self.shape)
        if self.detection == "field" and self.chopped == "projector":
            raise InputError('A field detector needs chopped = "source".')
        if self.beam_ripple is not None and len({0, *map(len, self.beam_ripple)}) != 2:
            raise InputError("beam_ripple must be a table of [real, imaginary], with equal rows.")

    def reading_of(self, signal: NDArray[Any]) -> NDArray[Any]:
        """What the detector makes of a signal. An unknown gain counts as 1."""
        if self.response_exponent != 1:
            signal = np.sign(signal) * abs(signal) ** self.response_exponent
        signal = (self.gain or 1.0) * signal
        return np.asarray(signal / (1 + abs(signal) / self.saturation) + self.offset)

    def signal_for(self, readings: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `reading_of`. Noise may carry a reading past what saturation allows."""
        signal = readings - self.offset
        signal = signal / (1 - abs(signal) / self.saturation).clip(min=0.01) / (self.gain or 1.0)
        if self.response_exponent == 1:
            return np.asarray(signal)
        return np.asarray(np.sign(signal) * abs(signal) ** (1 / self.response_exponent))

    def differences(self, other: "Description") -> dict[str, tuple[object, object]]:
        """This bench's and the other's value of each `FIXED` key in which they differ."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in FIXED}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
