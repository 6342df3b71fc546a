"""A lab's own files: what would be read of them, small enough to send, and the import itself."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from thzcam.errors import Error
from thzcam.gui.backend.run_progress import places_to_draw
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.importing import ColumnPreview, import_run, preview_import
from thzcam.storage.naming import next_run_path

MASKS_SHOWN = 3


@dataclass(frozen=True)
class ImportSummary:
    error: Error | None = None
    columns: list[ColumnPreview] = field(default_factory=list)
    account: str = ""
    first_masks: Masks | None = None
    trace: tuple[ArrayLike, ...] = ()  # Places, and the readings there just as they were read.
    units: str = ""


def summarise(readings: str, masks: str, optics: Optics, options: dict[str, Any]) -> ImportSummary:
    run, error, columns = preview_import(readings, masks, optics, **options)
    if run is None:
        return ImportSummary(error, columns)
    origin = run.info.settings["import"]
    account = f"{len(run)} readings: {origin['readings']}.\nMasks: {origin['masks']}."
    first_masks = run.masks[:MASKS_SHOWN].copy()
    trace = (places := places_to_draw(len(run))), run.intensities[places]
    return ImportSummary(None, columns, account, first_masks, trace, run.info.units)


def import_into(
    folder: Path, sample: str, readings: str, masks: str, optics: Optics, options: dict[str, Any]
) -> Path:
    path = next_run_path(folder, sample)
    import_run(readings, masks, optics, output=path, sample=sample, **options)
    return path
