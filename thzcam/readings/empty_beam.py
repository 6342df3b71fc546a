"""Finds the run of the empty beam that can serve as another run's reference."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from thzcam.errors import Error
from thzcam.storage.files import StrPath, list_files
from thzcam.storage.naming import safe_words
from thzcam.storage.run_file import RunHeader, read_header
from thzcam.validation import checked

EMPTY_BEAM = "empty beam"  # As the sample's name.
_OLDEST = timedelta(hours=12)  # A working day. By the next, the source has been switched off.


@checked()
def reference_for(path: StrPath) -> Path | None:
    """The last whole run of the empty beam that was taken before that run, and lies beside it.

    It counts for 12 hours, and only with the same optics, calibration and detector settings.
    """
    run, found = read_header(path), dict[datetime, Path]()
    if run.info.sample == EMPTY_BEAM:
        return None
    for file in list_files(run.path.absolute().parent, [".h5"]):
        with suppress(Error):
            if safe_words(EMPTY_BEAM) in file.name and _serves(empty := read_header(file), run):
                found[_start(empty)] = file
    return found[max(found)] if found else None


def _serves(empty: RunHeader, run: RunHeader) -> bool:
    return (
        empty.info.sample == EMPTY_BEAM
        and empty.ending.complete
        and timedelta() <= _start(run) - _start(empty) <= _OLDEST
        and not empty.optics.differences(run.optics)
        and empty.info.calibration_uuid == run.info.calibration_uuid
        and _detector(empty) == _detector(run)
    )


def _start(run: RunHeader) -> datetime:
    return datetime.fromisoformat(run.info.start_time).astimezone()


def _detector(run: RunHeader) -> dict[str, Any]:
    """A chopper's frequency is measured, not set, and wanders."""
    settings = run.info.settings.get("detector", {})
    return {key: value for key, value in settings.items() if not key.endswith("_hz")}
