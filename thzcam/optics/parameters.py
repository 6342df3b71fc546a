"""The one table of what can be fitted, for the calibration and the reconstruction alike.

In these coordinates the ideal bench is 0, nothing is infinite, and the readings change smoothly.
"""

import cmath
import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.model import Optics

Array = NDArray[np.float64]
_CONTACT_PX = 0.01  # A narrower gap changes no image, and its kernel needs ever more nodes.
_LARGEST_AMPLITUDE = 0.69  # Of each part of a complex one, whose size then stays below 1.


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
    # Without the phase of the way there and back, which would put a ripple on the stand-off's cost.
    echo_real: float = 0.0
    echo_imag: float = 0.0
    offset: float = 0.0
    compression: float = 0.0  # The inverse of the saturation.
    log_exponent: float = 0.0
    # The rest belong to a run of the target, and not to the bench.
    shift_down_mm: float = 0.0
    shift_across_mm: float = 0.0
    rotation_deg: float = 0.0
    lag: float = 0.0

    @classmethod
    def of(cls, optics: Optics) -> Self:
        echo = optics.echo / _round_trip(optics.standoff_mm, optics)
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
            echo.real,
            echo.imag,
            optics.offset,
            1 / optics.saturation,
            math.log(optics.response_exponent),
        )

    def applied_to(self, optics: Optics, travel_mm: float = 0.0) -> Optics:
        """`optics` with these values, and the sample `travel_mm` further from the wafer."""
        standoff_mm = self.standoff_mm + travel_mm
        return replace(
            optics,
            standoff_mm=standoff_mm if standoff_mm > _CONTACT_PX * optics.pixel_mm else 0.0,
            leak=complex(self.leak_real, self.leak_imag),
            blur_mm=math.sqrt(self.blur_mm2),
            beam_waist_mm=_inverse(math.sqrt(self.beam_falloff_per_mm2)),
            beam_centre_mm=(self.centre_down_mm, self.centre_across_mm),
            beam_tilt_deg=(self.tilt_down_deg, self.tilt_across_deg),
            beam_radius_mm=_inverse(self.curvature_per_mm),
            detector_mode_mm=_inverse(math.sqrt(self.mode_falloff_per_mm2)),
            echo=self.echo * _round_trip(self.standoff_mm, optics),
            offset=self.offset,
            saturation=1 / self.compression if self.compression else math.inf,
            response_exponent=math.exp(self.log_exponent),
        )

    @property
    def placement(self) -> tuple[float, float, float]:
        return self.shift_down_mm, self.shift_across_mm, self.rotation_deg

    @property
    def echo(self) -> complex:
        return complex(self.echo_real, self.echo_imag)


# What is found, kept and reported together.
GROUPS = {
    "standoff": ("standoff_mm",),
    "leak": ("leak_real", "leak_imag"),
    "blur": ("blur_mm2",),
    "waist": ("beam_falloff_per_mm2",),
    "tilt": ("tilt_down_deg", "tilt_across_deg"),
    "curvature": ("curvature_per_mm",),
    "echo": ("echo_real", "echo_imag"),
    "offset": ("offset",),
    "compression": ("compression",),
    "exponent": ("log_exponent",),
}
OF_DETECTOR = ("offset", "compression", "log_exponent")  # These leave the beam's way as it is.


def widest_spreads(optics: Optics, reading: float) -> Parameters:
    """How far a working bench strays from its entry, and 0 for what has no effect on this one.

    `reading` is the size of a typical one.
    """
    half_mm = max(optics.shape) * optics.pixel_mm / 2
    coherent = optics.detection != "bucket"
    diffracting = optics.standoff_mm > 0
    # Half a wave at the edge of the field, beyond which the beam misses the detector.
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
        echo_real=0.25 * (coherent and diffracting),  # Silicon reflects 0.55 at most.
        echo_imag=0.25 * (coherent and diffracting),
        offset=0.3 * reading,
        compression=0.3 / reading,
        log_exponent=math.log(2),
        shift_down_mm=half_mm / 5,
        shift_across_mm=half_mm / 5,
        rotation_deg=6.0,
        lag=0.3,
    )


class Space:
    """The parameters that have a spread, as a vector in units of those spreads."""

    def __init__(
        self, entered: Parameters, spreads: Parameters, standoff_range_mm: tuple[float, float]
    ) -> None:
        self.entered, self.spreads = entered, np.array(spreads)
        self.standoff_range_mm, self.free = standoff_range_mm, self.spreads > 0
        self.names = [name for name, spread in spreads._asdict().items() if spread]
        self._values = np.array(entered)
        amplitudes = (*GROUPS["leak"], *GROUPS["echo"])
        lowest = Parameters(*self._values - 10 * self.spreads)._replace(
            standoff_mm=standoff_range_mm[0],
            **dict.fromkeys(("blur_mm2", "beam_falloff_per_mm2", "mode_falloff_per_mm2"), 0),
            **dict.fromkeys(amplitudes, -_LARGEST_AMPLITUDE),
            compression=0,
            log_exponent=-1,
            lag=-0.3,
        )
        highest = Parameters(*self._values + 10 * self.spreads)._replace(
            standoff_mm=standoff_range_mm[1],
            **dict.fromkeys(amplitudes, _LARGEST_AMPLITUDE),
            log_exponent=1,
            lag=0.9,
        )
        self.origin, self.bounds = self.vector(entered), (self.vector(lowest), self.vector(highest))

    def vector(self, parameters: Parameters) -> Array:
        return np.asarray(np.array(parameters)[self.free] / self.spreads[self.free])

    def parameters(self, vector: Array) -> Parameters:
        values = self._values.copy()
        values[self.free] = vector * self.spreads[self.free]
        return Parameters(*values.tolist())


def _round_trip(standoff_mm: float, optics: Optics) -> complex:
    return cmath.rect(1, -4 * math.pi * standoff_mm / optics.wavelength_mm)


def _inverse(value: float) -> float:
    return 1 / value if abs(value) > 1e-9 else math.inf
