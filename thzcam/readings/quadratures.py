"""A field detector's X and Y as two real runs, so that all else can treat them like any readings.

They are first turned until the beam's mean field lies between them, so both are mostly positive.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import Values
from thzcam.storage.run import Run


def between_quadratures(optics: Optics) -> complex:
    """The phasor that turns the field of an open beam to 45°."""
    weights, leaked = optics.transfer.to_mask_plane(np.ones(optics.shape), outside=1.0)
    return complex(np.exp(1j * (np.pi / 4 - np.angle(weights.sum() + leaked))))


def as_two_quadratures(runs: Sequence[Run]) -> list[Run]:
    """The first quadrature of each run, and then the second of each."""
    halves: tuple[list[Run], list[Run]] = ([], [])
    for run in runs:
        optics, known = run.optics, run.usable & np.isfinite(run.quadratures)
        if not known.any():
            raise InputError(f'{run.path or "The run"} has no Y, which detection = "field" needs.')
        zero = optics.offset * np.exp(1j * np.radians(optics.signal_phase_deg or 0))
        fields = np.where(known, run.intensities + 1j * run.quadratures - zero, np.nan)
        # The receiver's phase wanders, so each run's own readings say where the beam's lies.
        expected = optics.transfer.signal(run.masks, np.ones(optics.shape))
        lead = np.sum((np.sign(fields) * expected.conj() * abs(expected))[known])
        fields *= np.exp(-1j * np.angle(lead)) * between_quadratures(optics)
        for half, values in zip(halves, (fields.real, fields.imag), strict=True):
            half.append(part := copy(run))
            part.optics = replace(optics, offset=0, gain=optics.gain and abs(optics.gain))
            part.intensities, part.quadratures = values, np.full(len(run), np.nan)
    return halves[0] + halves[1]


def quarter_turned(signal: Values) -> Values:
    """The two quadratures of the same field, a quarter of a wave later."""
    first, second = np.split(signal, 2)
    return np.concatenate([-second, first])
