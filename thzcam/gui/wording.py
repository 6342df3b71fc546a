"""Numbers and times as the window writes them."""

import math
from datetime import datetime

import pyqtgraph as pg

UNKNOWN = "–"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return UNKNOWN
    if seconds < 1:
        return "under 1 s"
    minutes, whole_s = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {whole_s} s" if minutes else f"{whole_s} s"


def quantity(value: float, units: str, digits: int = 4) -> str:
    """With an SI prefix, and always as many digits, so that a read-out stands still."""
    if not math.isfinite(value):
        return UNKNOWN
    scale, prefix = pg.siScale(value)
    return f"{f'{value * scale:#.{digits}g}'.rstrip('.')} {prefix}{units}".strip()


def moment(time: datetime) -> str:
    return f"{time:%H:%M}" if time.date() == datetime.now().date() else f"{time:%Y-%m-%d %H:%M}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
