"""A result in the terms of xarray, MATLAB and ImageJ."""

import json
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from thzcam.errors import InputError
from thzcam.results.data import MAP_UNITS, ResultData
from thzcam.results.export.panels import panels_of

if TYPE_CHECKING:
    from xarray import Dataset

_PAGE_NAME_TAG = 285


def labels_of(result: ResultData) -> dict[str, dict[str, str]]:
    """For each map and axis, the attributes by which xarray labels its plots."""
    maps = {
        name: {"long_name": title.partition(" (")[0], "units": MAP_UNITS[name]}
        for name, (title, *_) in panels_of(result).items()
    }
    return maps | {name: {"long_name": name[0], "units": "mm"} for name in result.grid.axes_mm}


def attributes_of(result: ResultData) -> dict[str, Any]:
    """The facts as netCDF can hold them: a note to a line, and tables as JSON."""

    def flat(value: Any) -> Any:
        if isinstance(value, list):
            return "\n".join(value)
        if isinstance(value, dict):
            return json.dumps(value)
        return int(value) if isinstance(value, bool) else value

    return {name: flat(value) for name, value in result.facts().items()}


def to_xarray(result: ResultData) -> "Dataset":
    try:
        from xarray import Dataset
    except ImportError as error:
        raise InputError("to_xarray needs xarray: pip install xarray") from error
    axes, labels = result.grid.axes_mm, labels_of(result)
    return Dataset(
        {name: (tuple(axes), values.copy(), labels[name]) for name, values in result.maps.items()},
        {name: (name, values, labels[name]) for name, values in axes.items()},
        attributes_of(result),
    )


def write_mat(result: ResultData, content: BytesIO) -> None:
    """A variable for each map, axis and fact. Tables become structs, and lists of text cells."""
    from scipy.io import savemat

    facts = {
        name: np.array(value, object) if isinstance(value, list) else value
        for name, value in result.facts().items()
    }
    savemat(content, result.maps | result.grid.axes_mm | facts, long_field_names=True)


def write_tiff(result: ResultData, content: BytesIO) -> None:
    """A page for each map, which tifffile takes for series and ImageJ for the slices of a stack.

    Each reads its own of the first page's two descriptions. So a plain `tifffile.imread` gives the
    image alone. ImageJ's leaves out `images=`, which would promise pages with no gaps between.
    """
    from tifffile import TiffWriter, imagej_metadata_tag

    # A TIFF description is ASCII, and JSON has no infinity.
    facts = json.loads(json.dumps(result.facts()), parse_constant=str)
    slices = (f"Slice {number}: {name}" for number, name in enumerate(result.maps, 1))
    info = "\n".join([result.sample, *slices, *(f"Warning: {w}" for w in result.warnings)])
    for_imagej: list[Any] = [*imagej_metadata_tag({"Labels": list(result.maps), "Info": info}, ">")]
    with TiffWriter(content, byteorder=">") as tiff:
        for name, values in result.maps.items():
            first, about = name == "image", {"name": name, "units": MAP_UNITS[name]} | facts
            tiff.write(
                values.astype(np.float32),
                photometric="minisblack",
                resolution=(10 / result.optics.pixel_mm,) * 2,
                resolutionunit="CENTIMETER",
                software="thzcam",
                description=json.dumps(about | {"shape": values.shape}),
                metadata={} if first else None,  # Makes room for a second description.
                extratags=[(_PAGE_NAME_TAG, "s", 0, name, True), *for_imagej * first],
            )
            if first:
                tiff.overwrite_description(f"ImageJ=1.11a\nslices={len(result.maps)}\nunit=cm\n")
