"""Cancels the echo between wafer and sample by averaging three runs λ/6 apart.

The echo's phase turns by 120° from each to the next, so it drops out of the mean amplitude.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thzcam.imaging.correct.observations import Observations
from thzcam.notes import Note
from thzcam.optics.standoffs import cancel_echo
from thzcam.readings.sequence import Readings
from thzcam.storage.run import Run


def is_echo_series(runs: Sequence[Run]) -> bool:
    if not cancel_echo([run.optics.standoff_mm for run in runs], runs[0].optics.wavelength_mm):
        return False
    return all(np.array_equal(run.masks, runs[0].masks) and run.taken.all() for run in runs)


def averaged(three: Observations) -> Observations:
    """The observations of one run at the middle stand-off."""
    readings, middle = three.readings, int(np.argsort([o.standoff_mm for o in three.benches])[1])
    intensities = three.flipped(three.signal).reshape(3, -1)
    amplitude = np.mean(np.sign(intensities) * np.sqrt(abs(intensities)), axis=0)
    shared = replace(
        Readings.of([readings.runs[middle]]),
        usable=np.asarray(readings.usable.reshape(3, -1).all(axis=0)),
        stretches=np.unique(readings.stretches.reshape(3, -1).sum(axis=0), return_inverse=True)[1],
    )
    unlit = None if three.unlit is None else three.unlit.reshape(3, -1).mean(axis=0)
    note = Note("Averaged three stand-offs λ/6 apart, which cancels the echo.", "echo")
    one = Observations(shared, (three.benches[middle],), amplitude, unlit, (*three.notes, note))
    return replace(one, signal=one.flipped(amplitude * abs(amplitude)))
