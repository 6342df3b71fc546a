"""What a run records of the instruments and their timing."""

import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from thzcam.acquisition.bench import Travel
from thzcam.acquisition.devices import Device
from thzcam.acquisition.timed import Pace
from thzcam.errors import DeviceError
from thzcam.storage.run import OwnTiming, Settings


def read_settings(
    devices: Mapping[str, Device], pace: Pace, own: OwnTiming, travel: Travel | None
) -> Settings:
    """Asked of the instruments now, and in the types in which a run file gives them back."""
    tables = {
        name: {"identity": device.identity(), **device.settings()}
        for name, device in devices.items()
    }
    triggered = pace.rate_hz is not None
    tables["acquisition"] = {
        "wait_s": pace.settle_s,
        "averages": pace.averages,
        "triggered": triggered,
        "rate_hz": pace.rate_hz,
        "confirm": pace.confirm if triggered else None,
        "settle_ms": own.settle_ms,
        "own_averages": own.averages,
        "stage_direction": travel.direction if travel else None,
    }
    return {name: _as_stored(name, table) for name, table in tables.items()}


def _as_stored(device: str, table: Mapping[Any, Any]) -> dict[str, Any]:
    """No None, lists for tuples and arrays, and names that HDF5 does not take for paths."""
    return {
        str(key).replace("/", " per ").strip(".") or "_": _value(device, key, value)
        for key, value in table.items()
        if value is not None
    }


def _value(device: str, key: object, value: Any) -> Any:
    if isinstance(value, Mapping):
        return _as_stored(device, value)
    with suppress(ValueError):  # Lists of unequal lengths.
        array = np.asarray(value)
        if array.dtype.kind in "biufc" or (array.dtype.kind == "U" and array.ndim <= 1):
            return array.tolist()
    raise DeviceError(
        f"The {device} gave {reprlib.repr(value)} for its setting {key!r}. A run file holds "
        "strings, numbers and lists of them."
    )
