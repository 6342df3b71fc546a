"""Asks where a result should go, and has it written."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from thzcam.gui import dialogs
from thzcam.gui.station import Station
from thzcam.results.export import formats
from thzcam.results.result import Result

_KINDS = (
    "Figure (*.png)",
    "Figure (*.pdf)",
    "Numbers (*.csv)",
    "Numbers (*.npy)",
    "Numbers (*.tiff)",
    "Numbers and record (*.h5)",
)


def export(page: QWidget, station: Station, result: Result, run: Path) -> None:
    suggested = run.with_name(f"{run.stem}-image")
    if chosen := dialogs.file_to_save(page, "Export the image", suggested, *_KINDS):
        station.compute(
            station.processes.files,
            partial(formats.export, result, *chosen),
            lambda paths: station.announced.emit(f"Wrote {', '.join(p.name for p in paths)}"),
        )
