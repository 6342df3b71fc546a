"""Reads a result file, of any format that was released."""

from thzcam.optics.model import Optics
from thzcam.results.data import MAP_UNITS
from thzcam.results.error_model import ErrorModel
from thzcam.results.export.hdf5 import ERROR_MODELS, FORMAT_VERSION, PATHS
from thzcam.results.result import Result
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import open_entry, read_value
from thzcam.validation import checked


@checked()
def load_result(path: StrPath) -> Result:
    """Read what `Result.save` wrote to an HDF5 file."""
    with open_entry(path, "result", FORMAT_VERSION) as entry:
        data = entry["data"]
        return Result(
            image=data["image"][()],
            optics=Optics.from_settings(read_value(entry["optics"])),
            **{name: data[name][()] for name in MAP_UNITS if name != "image" and name in data},
            **{name: read_value(entry[at]) for name, at in PATHS.items()},
            error_models={
                name: ErrorModel(**{key: item[()] for key, item in model.items()})
                for name, model in entry.get(ERROR_MODELS, {}).items()
            },
        )


def as_result(result: Result | StrPath) -> Result:
    return result if isinstance(result, Result) else load_result(result)
