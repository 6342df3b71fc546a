"""The level of the open beam: from a run of the empty beam, or in doubt."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from scipy.ndimage import median_filter

from thzcam.errors import InputError
from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.correct.observations import Observations, observe
from thzcam.notes import Note
from thzcam.optics.parameters import Parameters
from thzcam.readings.noise import robust_sd
from thzcam.retrieval.levels import plateau
from thzcam.storage.run import Run

_LEAST_OVER_NOISE = 30  # The level over its standard error: the image is then good to 2 %.
# The quick fit's plateau overshoots by this much, and by more where it fits poorly.
_BRIGHTEST, _PER_DOUBT = 1.04, 0.3


def relative_to(observations: Observations, empty: Run) -> Observations:
    """With the gain at which these optics would give the `empty` beam's readings."""
    optics = observations.optics
    for key, (ours, its) in optics.differences(empty.optics).items():
        raise InputError(f"The reference was taken with {key} = {its!r}, not {ours!r}.")
    entered = observations.readings.runs[0].optics
    moved_mm = empty.optics.standoff_mm - entered.standoff_mm
    bench = Parameters.of(optics).applied_to(replace(optics, gain=None), moved_mm)
    beam = observe([empty.with_optics(bench)])
    problem, coding = beam.problem(), beam.readings.coding
    expected = problem.predict(np.ones(optics.shape, np.float32))
    bright = problem.used & coding & (abs(expected) > 0.2 * np.median(abs(expected)))
    ratios = problem.readings[bright] / expected[bright]
    level = float(np.median(ratios))
    if level * np.sqrt(len(ratios)) <= _LEAST_OVER_NOISE * robust_sd(ratios - level):
        raise InputError(
            f"{empty.path or 'The reference'} does not show a steady empty beam. Take the sample "
            "out, and measure the reference again."
        )
    gain = (level / abs(beam.unit)) ** optics.response_exponent
    gain *= np.sign(observations.unit * (optics.gain or 1))
    benches = tuple(replace(bench, gain=gain) for bench in observations.benches)
    absolute = replace(observations, benches=benches, unit=1.0)
    return replace(absolute, signal=absolute.as_signal(observations.as_read(observations.signal)))


def gain_note(run: Run, empty: Run | None) -> list[Note]:
    """What the gain rests on, and how old that is."""
    source = "the empty beam" if empty else "the calibration"
    if not (time := empty.info.start_time if empty else run.info.calibration_time):
        return []
    then, now = (datetime.fromisoformat(t).astimezone() for t in (time, run.info.start_time))
    apart = f"{_roughly(abs(now - then))} {'before' if then <= now else 'after'}"
    return [Note(f"Full transmission is that of {source}, taken {apart} this run.", "gain")]


def _roughly(span: timedelta) -> str:
    for name, seconds in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if (count := span.total_seconds() / seconds) >= 2:
            return f"{count:.0f} {name}"
    return f"{span.total_seconds():.0f} s"


def is_too_bright(corrected: Corrected) -> bool:
    if not corrected.observations.absolute:
        return False
    return _level(corrected) > _BRIGHTEST + corrected.quick.unexplained * _PER_DOUBT


def _level(corrected: Corrected) -> float:
    return plateau(median_filter(abs(corrected.quick.scene), 3))


def unless_too_bright(corrected: Corrected) -> tuple[Corrected, list[Note]]:
    """Give up a gain under which the image would be clipped, and say so."""
    if not is_too_bright(corrected):
        return corrected, []
    observations, level = corrected.observations, _level(corrected)
    gain, exponent = observations.optics.gain or 1.0, observations.optics.response_exponent
    benches = tuple(replace(bench, gain=None) for bench in observations.benches)
    unit = float(np.sign(gain) * abs(gain) ** (-1 / exponent))
    text = (
        f"The brightest area passes {level:.0%} of what the gain allows, so the source has grown "
        "or the gain is wrong. The image is relative to that area. Measure the empty beam as a "
        "reference, or calibrate again."
    )
    relative = replace(observations, benches=benches, unit=unit)
    return replace(corrected, observations=relative), [Note(text, "too-bright")]
