"""Asks where something should go, and has it written."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from thzcam.gui import dialogs
from thzcam.gui.backend.films import save_film_or_frame
from thzcam.gui.station import Station
from thzcam.gui.widgets.result_view import ResultView
from thzcam.results.export.formats import export
from thzcam.results.export.style import FigureStyle
from thzcam.results.measuring.ensemble import Measured
from thzcam.results.series.series import Series

FIGURE_KINDS = ("Figure (*.png)", "Figure (*.pdf)", "Figure (*.svg)")
_ONE_MAP_KINDS = ("Numbers (*.csv)", "Numbers (*.npy)")
_ALL_MAPS_KINDS = ("ImageJ (*.tiff)", "MATLAB (*.mat)", "Numbers and record (*.h5)")
_FILM_KINDS = ("Film (*.mp4)", "Film (*.gif)", "ImageJ stack (*.tiff)", "Numbers and record (*.h5)")


def save_as(
    page: QWidget,
    station: Station,
    suggested: Path,
    kinds: Sequence[str],
    write: Callable[[Path, bool], Sequence[Path] | None],
) -> None:
    """A worker calls `write(path, overwrite)`, which gives the files if it writes several."""

    def announce(path: Path, written: Sequence[Path] | None) -> None:
        station.announced.emit(f"Wrote {', '.join(each.name for each in written or [path])}")

    if chosen := dialogs.file_to_save(page, "Save as", suggested, *kinds):
        station.errand("Exporting", partial(write, *chosen), partial(announce, chosen[0]))


def export_maps(
    station: Station,
    maps: ResultView,
    run: Path,
    measurements: Sequence[Measured] = (),
    series: Series | None = None,
) -> None:
    """A figure has the colour ranges that were dragged, and the measurements drawn in."""
    kinds: tuple[str, ...] = FIGURE_KINDS + _ONE_MAP_KINDS
    if maps.comparison:
        save_as(maps, station, run.with_name(f"{run.stem}-compared"), kinds, maps.comparison.save)
    elif maps.result:
        style = FigureStyle(limits=maps.dragged_ranges(), measurements=tuple(measurements))
        write = partial(export, maps.result, style=style)
        if series is None:
            save_as(
                maps, station, run.with_name(f"{run.stem}-image"), kinds + _ALL_MAPS_KINDS, write
            )
        else:
            kinds = _FILM_KINDS + tuple(f"This frame: {kind}" for kind in kinds)
            write_either = partial(save_film_or_frame, series, write)
            save_as(maps, station, run.with_name(f"{run.stem}-film"), kinds, write_either)
