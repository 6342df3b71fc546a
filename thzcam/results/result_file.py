"""Reads a result file, of any format that was released."""

from thzcam.optics.model import Optics
from thzcam.results.data import MAP_UNITS
from thzcam.results.export.hdf5 import FORMAT_VERSION, PATHS
from thzcam.results.result import Result
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import open_entry, read_value


def load_result(path: StrPath) -> Result:
    """Read what `Result.save` wrote to an HDF5 file."""
    with open_entry(path, "result", FORMAT_VERSION) as entry:
        data = entry["data"]
        return Result(
            image=data["image"][()],
            optics=Optics.from_settings(read_value(entry["optics"])),
            **{name: data[name][()] for name in MAP_UNITS if name != "image" and name in data},
            **{name: read_value(entry[where]) for name, where in PATHS.items()},
        )
