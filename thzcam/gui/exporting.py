"""Asks where a result should go, and has it written."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from thzcam.gui import dialogs
from thzcam.gui.backend.darkroom import Darkroom
from thzcam.gui.backend.remote import Remote
from thzcam.gui.station import Station
from thzcam.results.result import Result

_KINDS = (
    "Figure (*.png)",
    "Figure (*.pdf)",
    "Numbers (*.csv)",
    "Numbers (*.npy)",
    "Numbers (*.tiff)",
    "Numbers and record (*.h5)",
)


def export(
    page: QWidget, station: Station, darkroom: Remote[Darkroom], result: Result, run: Path
) -> None:
    suggested = run.with_name(f"{run.stem}-image")
    if chosen := dialogs.file_to_save(page, "Export the image", suggested, *_KINDS):
        station.courier.deliver(
            darkroom.call(Darkroom.export, result, *chosen),
            lambda paths: station.announced.emit(f"Wrote {', '.join(p.name for p in paths)}"),
        )
