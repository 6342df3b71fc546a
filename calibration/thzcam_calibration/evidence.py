"""A calibration with the readings behind it, and its table."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.parameters import Array
from thzcam.optics.resolution import resolution_mm
from thzcam.storage.calibration import Calibration

NOT_DETERMINED = "not determined"
_ROWS = {  # For each key of `errors`, its label and its unit.
    "standoff_mm": ("Stand-off", "mm"),
    "leak": ("Leak (real, imaginary)", ""),
    "blur_mm": ("Blur", "mm"),
    "beam_waist_mm": ("Beam waist", "mm"),
    "beam_centre_mm": ("Beam centre (down, across)", "mm"),
    "beam_tilt_deg": ("Beam tilt (down, across)", "°"),
    "beam_radius_mm": ("Wavefront radius", "mm"),
    "detector_mode_mm": ("Detector mode", "mm"),
    "gain": ("Gain", ""),
    "offset": ("Offset", ""),
    "saturation": ("Detector saturation", ""),
    "response_exponent": ("Response exponent", ""),
    "target_shift_mm": ("Target shift (down, across)", "mm"),
    "target_rotation_deg": ("Target rotation (anticlockwise)", "°"),
    "echo": ("Echo amplitude", ""),
    "lag": ("Detector lag", ""),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evidence(Calibration):
    """If the stand-off is not `determined`, `optics` are those that were entered."""

    standoff_scan: tuple[Array, Array]  # In mm, and residual over noise.
    measured: Array  # The signal of all runs; NaN where it is not usable.
    fitted: Array
    kept: NDArray[np.bool_]  # False for spikes and unusable readings.
    noise: float  # The standard deviation of one reading of the target.
    weights: Array  # That noise over each reading's own.
    of_empty_beam: NDArray[np.bool_]  # These readings follow the target's.
    target: Array  # On the camera's grid, where the fit found it.
    standoffs_mm: list[float]  # Of each run.
    units: str = ""

    def table(self) -> list[tuple[str, str, str]]:
        """Each quantity, its value with the unit, and its standard error."""
        values = self.optics.settings() | self.circumstances
        rows = []
        for name, (label, unit) in _ROWS.items():
            if name in self.errors:
                unit = self.units if name in ("gain", "offset", "saturation") else unit
                rows.append((label, *_with_error(values.get(name), self.errors[name], unit)))
        if self.determined:
            rows[1:1] = [
                (f"Stand-off of run {number}", *_with_error(mm, self.errors["standoff_mm"], "mm"))
                for number, mm in enumerate(self.standoffs_mm[1:], start=2)
            ]
            rows.append(("Beam ripple (rms)", self._ripple(), ""))
            if self.optics.signal_phase_deg is not None:
                rows.append(("Lock-in phase", f"{self.optics.signal_phase_deg:.1f}°", ""))
            rows.append(("Finest bars resolved", f"{resolution_mm(self.optics):.2f} mm", ""))
        rows.append(("Readings used", f"{self.kept.sum()} of {len(self.kept)}", ""))
        return [*rows, ("Residual over noise", f"{self.residual_over_noise:.2f}", "")]

    def _ripple(self) -> str:
        if self.optics.beam_ripple is None:
            return "none seen"
        return f"{100 * self.optics.transfer.ripple_rms:.0f} %"


def _with_error(value: Any, error: Any, unit: str) -> tuple[str, str]:
    """Both to the second digit of the error."""
    errors = np.atleast_1d(error)
    if not np.isfinite(errors).all():
        return "-", NOT_DETERMINED
    unit = unit if unit in ("", "°") else f" {unit}"
    if not errors.any():
        return f"{value:g}{unit}", "held"
    decimals = 1 - math.floor(math.log10(errors.max()))

    def text(numbers: Array) -> str:
        if 0 <= decimals <= 4:
            return ", ".join(f"{number:z.{decimals}f}" for number in numbers) + unit
        rounded = (round(float(number), decimals) for number in numbers)
        return ", ".join(f"{number:z.8g}" for number in rounded) + unit

    return text(np.atleast_1d(value)), f"± {text(errors)}"
