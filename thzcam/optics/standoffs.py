"""The sets of stand-offs that cancel the echo, or that determine the phase."""

from collections.abc import Sequence

import numpy as np

from thzcam.optics.model import Optics

_PHASE_STEP_WAVELENGTHS = 4.7


def echo_standoffs_mm(optics: Optics) -> list[float]:
    """Three stand-offs λ/6 apart around the present one, over which the echo cancels."""
    step_mm = optics.wavelength_mm / 6
    nearest_mm = max(0.0, optics.standoff_mm - step_mm)
    return [nearest_mm + index * step_mm for index in range(3)]


def cancel_echo(standoffs_mm: Sequence[float], wavelength_mm: float) -> bool:
    steps_mm = np.diff(sorted(standoffs_mm))
    return len(steps_mm) == 2 and np.allclose(steps_mm, wavelength_mm / 6, rtol=0.15)


def phase_standoffs_mm(optics: Optics) -> list[float]:
    """The present stand-off, and one far enough behind it for the diffraction to differ."""
    step_mm = round(_PHASE_STEP_WAVELENGTHS * optics.wavelength_mm, 1)
    return [optics.standoff_mm, optics.standoff_mm + step_mm]
