"""Times as they are typed."""

from thzcam.errors import InputError

_UNITS_S = {"min": 60, "m": 60, "h": 3600, "d": 86_400, "s": 1}


def seconds_of(option: str, text: str) -> float:
    """A bare number is in seconds."""
    from thzcam.storage.series_plan import Interval
    from thzcam.validation import valid

    word = text.strip().lower()
    unit = next(filter(word.endswith, _UNITS_S), "s")
    try:
        seconds = float(word.removesuffix(unit)) * _UNITS_S[unit]
    except ValueError:
        raise InputError(
            f"{option} takes a time such as 30s, 5min or 1.5h, not {text!r}."
        ) from None
    return float(valid(f"{option}, in seconds,", seconds, Interval))
