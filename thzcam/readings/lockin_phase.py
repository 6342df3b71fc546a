"""Turns a lock-in's two channels into one signal, whatever its phase was set to."""

import numpy as np
from numpy.typing import NDArray

from thzcam.storage.run import Run


def signal_phase_deg(x: NDArray[np.float64], y: NDArray[np.float64]) -> float | None:
    """The direction, within ±90°, along which the readings lie; None without a Y channel."""
    known = (x + 1j * y)[np.isfinite(x) & np.isfinite(y)]
    if not len(known):
        return None
    # Doubling the angle makes opposite signs agree. Capping the size keeps a spike from steering.
    weights = np.minimum(abs(known), np.quantile(abs(known), 0.9, method="higher")) ** 2
    return float(np.degrees(np.angle(np.sum(weights * np.exp(2j * np.angle(known)))) / 2))


def project(
    x: NDArray[np.float64], y: NDArray[np.float64], phase_deg: float
) -> NDArray[np.float64]:
    """The component along the phase. Unlike R, noise does not bias it."""
    phase_rad = np.radians(phase_deg)
    return np.asarray(np.where(np.isnan(y), x, x * np.cos(phase_rad) + y * np.sin(phase_rad)))


def signal_of(run: Run) -> tuple[NDArray[np.float64], float | None]:
    """A run's signal, NaN where it is not usable, and the phase that it was projected on."""
    x, phase_deg = np.where(run.usable, run.intensities, np.nan), run.optics.signal_phase_deg
    if phase_deg is None:
        phase_deg = signal_phase_deg(x, run.quadratures)
    return (x if phase_deg is None else project(x, run.quadratures, phase_deg)), phase_deg
