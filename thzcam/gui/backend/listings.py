"""What files hold. A damaged one may take long to refuse, so the window does not open any."""

from collections.abc import Sequence
from pathlib import Path

from thzcam.storage.nexus import kind_of
from thzcam.storage.run_file import read_header
from thzcam.workflows.catalogue import Listing, series_of


def identify(paths: Sequence[Path]) -> list[Listing] | None:
    """The runs, each with the rest of its series. None if the first file is a calibration."""
    if kind_of(paths[0]) == "calibration":
        return None
    return list(dict.fromkeys(series_of(read_header(path)) for path in paths))
