"""Where to start: the cost has many minima in the stand-off, the tilt and the curvature."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import lsqr

from thzcam.optics.convolution import Field
from thzcam.optics.parameters import Array, Parameters, Space
from thzcam.readings.noise import robust_sd
from thzcam.readings.sequence import SPIKE_SD
from thzcam_calibration.measurement import Measurement
from thzcam_calibration.numerics.model import Model

STANDOFF_STEPS = 31  # 4.7 % apart, so that one is always near enough for a polish.
_MAX_TILT_DEG, _MIN_RADIUS_MM = 2.5, 120.0  # Twice as far off as on `sim:realistic`.
_EDGE_STEP_RAD = 1.0  # Between neighbouring tilts or curvatures, at the edge of the field.
_MAX_MASK_PIXELS = 2**25  # 134 MB as float32.


class Start(NamedTuple):
    match: float  # The share of the sketch that these parameters explain.
    parameters: Parameters


def plausible(measurement: Measurement) -> NDArray[np.bool_]:
    """The readings that are no spikes, as far as can be told without a model."""
    readings = measurement.readings
    kept: NDArray[np.bool_] = readings.usable.copy()
    for part in readings.parts:
        signal, coding = measurement.signal[part], readings.coding[part] & readings.usable[part]
        low, high = np.quantile(signal[coding], [0.15, 0.85])
        kept[part] &= coding & (abs(signal - (low + high) / 2) <= 2 * (high - low))
    for group in readings.references(readings.usable):
        deviations = measurement.signal[group] - np.median(measurement.signal[group])
        kept[group] = (len(group) > 2) & (abs(deviations) <= 2 * SPIKE_SD * robust_sd(deviations))
    return kept


def sketch(measurement: Measurement) -> Array:
    """How much each mask pixel adds to the first run's readings, to first order."""
    masks, part = measurement.runs[0].masks, measurement.readings.parts[0]
    chosen = np.flatnonzero((plausible(measurement) & measurement.readings.coding)[part])
    chosen = chosen[: _MAX_MASK_PIXELS // masks[0].size]
    signal = measurement.signal[chosen]
    signal = signal - np.polynomial.Polynomial.fit(chosen, signal, 2)(chosen)
    rows = masks[chosen].reshape(len(chosen), -1).astype(np.float32)
    weights = lsqr(rows - rows.mean(axis=0), signal.astype(np.float32), iter_lim=6)[0]
    return np.asarray(weights / (np.linalg.norm(weights) or 1)).reshape(masks.shape[1:])


def standoffs_mm(space: Space) -> Array:
    return np.geomspace(*space.standoff_range_mm, STANDOFF_STEPS) if space.free[0] else np.zeros(1)


def starts(model: Model, space: Space, sketched: Array, stride: int = 1) -> list[Start]:
    """The peaks of the match with the sketch against the stand-off, best first."""
    optics, typical = model.measurement.optics, _typical(space)
    step_mm = optics.pixel_mm * max(1.5, min(optics.shape) / 20)
    shifts_mm = list(product((0.0, -step_mm, step_mm), repeat=2))
    scenes = np.array([model.target.placed((down, across, 0.0)) for down, across in shifts_mm])
    tilts_deg, curvatures, down, across = _wavefronts(model)
    found = []
    for standoff_mm in standoffs_mm(space)[::stride]:
        trial = typical._replace(standoff_mm=float(standoff_mm))
        transfer = model.transfer(trial)
        weights = (model.sensitivity(trial, transfer, scenes) * transfer.beam)[transfer.window]
        matches = _matches(sketched, weights, down, across)
        bend, shift, row, col = np.unravel_index(matches.argmax(), matches.shape)
        trial = trial._replace(
            tilt_down_deg=trial.tilt_down_deg + tilts_deg[row],
            tilt_across_deg=trial.tilt_across_deg + tilts_deg[col],
            curvature_per_mm=trial.curvature_per_mm + curvatures[bend],
            shift_down_mm=shifts_mm[shift][0],
            shift_across_mm=shifts_mm[shift][1],
        )
        found.append(Start(float(matches.max()), trial))
    padded = np.pad([start.match for start in found], 1, constant_values=-1)
    peaks = np.flatnonzero((padded[1:-1] >= padded[:-2]) & (padded[1:-1] > padded[2:]))
    return sorted((found[index] for index in peaks), reverse=True)


def _typical(space: Space) -> Parameters:
    """The entered bench, moved off the bounds on which an ideal one lies."""
    entered, spreads = space.entered, Parameters(*space.spreads)
    return entered._replace(
        leak_real=entered.leak_real or 0.15,
        blur_mm2=entered.blur_mm2 or 0.08 * spreads.blur_mm2,
        beam_falloff_per_mm2=entered.beam_falloff_per_mm2 or 0.15 * spreads.beam_falloff_per_mm2,
        mode_falloff_per_mm2=entered.mode_falloff_per_mm2 or 0.1 * spreads.mode_falloff_per_mm2,
    )


def _wavefronts(model: Model) -> tuple[Array, Array, Field, Field]:
    """Tilts, curvatures, and their phase factors (curvatures, 1, tilts, side) along each axis."""
    optics = model.measurement.optics
    k, half_mm = 2 * np.pi / optics.wavelength_mm, max(optics.shape) * optics.pixel_mm / 2

    def steps(step: float, reach: float, most: int) -> Array:
        count = min(most, round(reach / step)) if optics.detection == "coherent" else 0
        return step * np.arange(-count, count + 1, dtype=float)

    tilts = steps(_EDGE_STEP_RAD / (k * half_mm), np.radians(_MAX_TILT_DEG), 8)
    curvatures = steps(3 * _EDGE_STEP_RAD / (k * half_mm**2), 1 / _MIN_RADIUS_MM, 5)
    down, across = (
        np.exp(1j * k * (tilts[:, None] * r + curvatures[:, None, None, None] * r**2 / 2))
        for r in (optics.pixel_mm * (np.arange(side) - (side - 1) / 2) for side in optics.shape)
    )
    return np.degrees(tilts), curvatures, down.astype(np.complex64), across.astype(np.complex64)


def _matches(sketched: Array, weights: Field, down: Field, across: Field) -> Array:
    """The share of the sketch in the span of the real and imaginary parts of each candidate."""
    weights = (weights / np.linalg.norm(weights, axis=(1, 2), keepdims=True)).astype(np.complex64)
    overlap = down @ (weights * sketched.astype(np.float32)) @ across.mT
    square = 0.97 * (down**2 @ weights**2 @ across.mT**2)  # Short of 1 even for real weights.
    explained = abs(overlap) ** 2 - (square.conj() * overlap**2).real
    return np.asarray(2 * explained / (1 - abs(square) ** 2))
