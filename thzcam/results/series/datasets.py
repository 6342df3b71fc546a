"""A series in the terms of xarray and ImageJ."""

from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from thzcam.errors import InputError
from thzcam.results.export.datasets import attributes_of, labels_of
from thzcam.results.series.data import SeriesData, Values

if TYPE_CHECKING:
    from xarray import Dataset

Variables = dict[str, tuple[tuple[str, ...], Values, dict[str, str]]]  # Axes, values and labels.


def variables_of(series: SeriesData) -> tuple[Variables, Variables]:
    """The axes, and all that varies along them."""
    labels, time = labels_of(series[0]), ("time_s",)
    ticks = {"long_name": "time", "units": "s" if series.timed else "readings"}
    axes: Variables = {"time_s": (time, series.times_s, ticks)}
    axes |= {name: ((name,), at, labels[name]) for name, at in series[0].grid.axes_mm.items()}
    maps = {name: (tuple(axes), series.stack(name), labels[name]) for name in series[0].maps}
    return axes, maps | {
        name: (time, values.copy(), {"long_name": title, "units": unit})
        for name, values, title, unit in (
            ("shift_y_mm", series.shifts_mm[:, 0], "shift in y", "mm"),
            ("shift_x_mm", series.shifts_mm[:, 1], "shift in x", "mm"),
            ("turn_deg", series.turns_deg, "turn", "degrees"),
            ("source_level", series.source_levels, "power of the source", ""),
        )
    }


def to_xarray(series: SeriesData) -> "Dataset":
    try:
        from xarray import Dataset
    except ImportError as error:
        raise InputError("to_xarray needs xarray: pip install xarray") from error
    axes, variables = variables_of(series)
    return Dataset(variables, axes, attributes_of(series))  # type: ignore[arg-type]  # It reads only facts().


def write_hyperstack(series: SeriesData, content: BytesIO) -> None:
    """The frames in time, with a channel for each map."""
    from tifffile import imwrite

    names, (unit, unit_s) = list(series[0].maps), series.clock
    about: dict[str, Any] = {
        "axes": "TCYX",
        "mode": "grayscale",
        "unit": "mm",
        "Labels": [f"{name}, {t / unit_s:.6g} {unit}" for t in series.times_s for name in names],
        "Info": "\n".join([series.sample, *(f"Warning: {each}" for each in series.warnings)]),
    }
    imwrite(
        content,
        np.stack([series.stack(name) for name in names], axis=1, dtype=np.float32),
        imagej=True,
        resolution=(1 / series[0].optics.pixel_mm,) * 2,
        metadata=about | ({"finterval": series.interval_s} if series.timed else {}),
    )
