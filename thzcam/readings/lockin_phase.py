"""Turns a detector's raw values into one signal: out of decibels, and along a lock-in's phase."""

import numpy as np
from numpy.typing import NDArray

from thzcam.storage.run import Run

Values = NDArray[np.float64]
_DECIBELS_PER_DECADE = {"dB": 10, "dBm": 10, "dBV": 20}  # Of a power; of a voltage.


def signal_phase_deg(x: Values, y: Values, near_deg: float = 0.0) -> float | None:
    """The direction, within 90° of `near_deg`, along which the readings lie; None without Y."""
    known = (x + 1j * y)[np.isfinite(x) & np.isfinite(y)] * np.exp(-1j * np.radians(near_deg))
    if not len(known):
        return None
    # Doubling the angle makes opposite signs agree. Capping the size keeps a spike from steering.
    weights = np.minimum(abs(known), np.quantile(abs(known), 0.9, method="higher")) ** 2
    doubled = np.sum(weights * np.exp(2j * np.angle(known)))
    return near_deg + float(np.degrees(np.angle(doubled)) / 2)


def project(x: Values, y: Values, phase_deg: float) -> Values:
    """The component along the phase. Unlike R, noise does not bias it."""
    phase_rad = np.radians(phase_deg)
    return np.asarray(np.where(np.isnan(y), x, x * np.cos(phase_rad) + y * np.sin(phase_rad)))


def signal_of(run: Run, near_deg: float | None = None) -> tuple[Values, float | None]:
    """A run's signal, NaN where it is not usable, and the phase that it was projected on.

    That is always the run's own, since a knob may have been turned. The optics set only its sign.
    """
    x = np.where(run.usable, run.intensities, np.nan)
    if per_decade := _DECIBELS_PER_DECADE.get(run.info.units):
        return 10 ** (x / per_decade).clip(max=30), None
    near_deg = run.optics.signal_phase_deg or 0.0 if near_deg is None else near_deg
    phase_deg = signal_phase_deg(x, run.quadratures, near_deg)
    return (x if phase_deg is None else project(x, run.quadratures, phase_deg)), phase_deg


def idle_channel(run: Run) -> Values:
    """A lock-in's usable readings across the signal's phase; empty if there is no Y."""
    known = run.usable & np.isfinite(run.quadratures)
    return project(run.intensities[known], run.quadratures[known], (signal_of(run)[1] or 0) + 90)
