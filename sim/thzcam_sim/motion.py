"""Where the sample lies after so many readings."""

import math

import numpy as np

from thzcam.optics.model import Optics
from thzcam_sim.settings import SimSettings

_REACH = 0.15  # Of the field of view: how far a sliding sample goes before it turns back.


def moves(settings: SimSettings) -> bool:
    return any((*settings.speed_mm_per_reading, settings.turn_deg_per_reading, settings.swing_deg))


def pose(settings: SimSettings, optics: Optics, reading: float) -> tuple[complex, float]:
    """The place of its middle in mm, as across + i down, and its anticlockwise turn in radians."""
    field_mm = min(optics.shape) * optics.pixel_mm
    reach_mm = _REACH * field_mm
    slid_mm = np.multiply(settings.speed_mm_per_reading, reading)
    down_mm, across_mm = settings.shift_mm + reach_mm * np.sin(slid_mm / reach_mm)
    # It hangs from the middle of the top edge.
    swung = math.radians(settings.swing_deg) * math.sin(
        math.tau * reading / settings.swing_readings
    )
    hanging_mm = 0.5j * field_mm * (np.exp(-1j * swung) - 1)
    turn = math.radians(settings.rotation_deg + settings.turn_deg_per_reading * reading)
    return complex(across_mm, down_mm) + complex(hanging_mm), turn + swung
