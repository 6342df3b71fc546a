"""What files hold. A damaged one may take long to refuse, so the window does not open any."""

from collections.abc import Sequence
from pathlib import Path

from thzcam.storage.nexus import kind_of
from thzcam.workflows.catalogue import Listing, list_run


def identify(paths: Sequence[Path]) -> list[Listing] | None:
    """The runs, or None if the first file is a calibration."""
    return None if kind_of(paths[0]) == "calibration" else [list_run(path) for path in paths]
