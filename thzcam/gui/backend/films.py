"""From a time-lapse or a recording to its frames."""

from collections.abc import Callable, Sequence
from pathlib import Path

from thzcam.control import Stop
from thzcam.gui.backend.images import ImageChoices
from thzcam.results.series.series import SERIES_FORMATS, Series


def film(
    paths: Sequence[Path], every: int | None, choices: ImageChoices, stop: Stop = None
) -> Series:
    """In this one process, which leaves the other cores to the bench and the live image."""
    from thzcam.workflows.film import reconstruct_series

    return reconstruct_series(
        paths,
        every,
        calibration=choices.calibration,
        scene=choices.scene,
        refractive_index=choices.refractive_index,
        standoff_mm=choices.standoff_mm,
        jobs=1,
        stop=stop,
    )


def save_film_or_frame(
    series: Series, save_frame: Callable[[Path, bool], list[Path]], path: Path, overwrite: bool
) -> list[Path]:
    if path.suffix.lower() not in SERIES_FORMATS:
        return save_frame(path, overwrite)
    series.save(path, overwrite)
    return [path]
