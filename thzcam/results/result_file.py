"""Reads a result file, of any format that was released."""

from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.results.data import MAP_UNITS, NOTE_KINDS
from thzcam.results.export.hdf5 import FORMAT_VERSION, PATHS
from thzcam.results.result import Result
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import open_entry, read_value


def load_result(path: StrPath) -> Result:
    """Read what `Result.save` wrote to an HDF5 file."""
    with open_entry(path, "result", FORMAT_VERSION) as entry:
        data, stored = entry["data"], PATHS.copy()
        if entry.file.attrs["format_version"] == 1:
            stored = {name: at for name, at in PATHS.items() if name not in NOTE_KINDS.values()}
        facts = {name: read_value(entry[at]) for name, at in stored.items()}
        for name, kinds in NOTE_KINDS.items():
            if kinds in facts:
                facts[name] = list(map(Note, facts[name], facts.pop(kinds)))
        return Result(
            image=data["image"][()],
            optics=Optics.from_settings(read_value(entry["optics"])),
            **{name: data[name][()] for name in MAP_UNITS if name != "image" and name in data},
            **facts,
        )
