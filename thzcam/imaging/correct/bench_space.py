"""Which parameters a sample's readings may move, and how far."""

import numpy as np

from thzcam.imaging.correct.faults import Corrected
from thzcam.optics.parameters import GROUPS, OF_DETECTOR, Parameters, Space, widest_spreads
from thzcam.optics.resolution import resolution_mm

# How much of the widest spread is usual on a bench that was set up with a ruler. What is left at 0
# only shades the image, which no sample can tell from its own shading.
_USUAL_SHARES = Parameters(
    standoff_mm=0.12,
    leak_real=0.5,
    leak_imag=0.25,
    blur_mm2=0.6,
    beam_falloff_per_mm2=0.1,
    tilt_down_deg=0.45,
    tilt_across_deg=0.45,
    curvature_per_mm=0.75,
    echo_real=1.0,
    echo_imag=1.0,
    offset=0.5,
    compression=0.5,
    log_exponent=0.4,
)
_CALIBRATED_SHARE = 0.3  # Of that, for what may have been touched since a calibration.
_OF_SAMPLE = (*GROUPS["standoff"], *GROUPS["echo"])  # No calibration knows how a sample is mounted.
_STANDOFF_RANGE = 0.4  # Of the entry. A ruler does far better.
_GAP_DEPTHS = 7  # Of focus, within which a gap is sought where 0 was entered.
# Readings per pixel. Fewer miss the finest detail, and a shaded scene then passes for a blur.
_LEAST_SAMPLING_FOR_BLUR = 1 / 3
_READINGS_PER_PARAMETER = 5  # With fewer, some bench makes a false scene look simple and certain.
_MAX_BUCKET_ENTRIES = 2**20  # A bucket's model propagates every mask again for each trial.


def can_show_blur(corrected: Corrected) -> bool:
    """Not where the wafer's has been measured: what looks like more is a soft sample."""
    observations = corrected.observations
    if observations.optics.blur_mm or observations.readings.runs[0].info.calibration_uuid:
        return False
    return corrected.count >= _LEAST_SAMPLING_FOR_BLUR * corrected.quick.problem.pixels


def space_of(corrected: Corrected, may_refocus: bool) -> Space:
    observations = corrected.observations
    optics, readings = observations.optics, observations.readings
    typical = observations.as_read(observations.signal)[corrected.used & readings.coding]
    size = float(np.median(abs(typical - optics.offset))) or 1.0
    depth_mm = 4 * resolution_mm(optics) ** 2 / optics.wavelength_mm
    reach_mm = _STANDOFF_RANGE * optics.standoff_mm or _GAP_DEPTHS * depth_mm
    widest = widest_spreads(optics, size)._replace(standoff_mm=optics.standoff_mm or 4 * reach_mm)
    shares, entered = _USUAL_SHARES._asdict(), Parameters.of(optics)
    for name in shares.keys() - _OF_SAMPLE:  # Nobody enters a tilt or a leak without measuring it.
        if readings.runs[0].info.calibration_uuid or getattr(entered, name):
            shares[name] *= _CALIBRATED_SHARE
    free = set(shares)
    if corrected.quick.is_complex:  # A phase map can mimic any wavefront and any focus.
        free = {"leak_real", "offset"}
    elif optics.detection == "bucket":
        small = sum(run.masks.size for run in readings.runs) <= _MAX_BUCKET_ENTRIES
        free = {*OF_DETECTOR, *(GROUPS["standoff"] if small and optics.standoff_mm else ())}
    if optics.chopped == "projector":  # The level of the unlit wafer has taken up both.
        free -= {*GROUPS["leak"], "offset"}
    if observations.of_field:  # A receiver is linear, and its zero has two parts.
        free -= {*OF_DETECTOR}
    # With pixels of many wavelengths, a stand-off of 0 stands for a lens and not for contact.
    # And Fresnel's model does not reach down to a gap.
    no_gap = optics.pixel_mm > 4 * optics.wavelength_mm or optics.propagation == "fresnel"
    if (no_gap and optics.standoff_mm == 0) or not may_refocus:
        free -= {"standoff_mm"}
    if observations.absolute:  # The gain has a unit, which depends on the exponent.
        free -= {"log_exponent"}
    if corrected.count < _READINGS_PER_PARAMETER * len(free):
        free &= {"leak_real", *OF_DETECTOR}  # Which the references show.
    if not can_show_blur(corrected):
        free -= {"blur_mm2"}
    spreads = Parameters(**{name: getattr(widest, name) * shares[name] for name in free})
    nearest_mm = max(0.0, optics.standoff_mm - reach_mm)
    return Space(entered, spreads, (nearest_mm, optics.standoff_mm + reach_mm))
