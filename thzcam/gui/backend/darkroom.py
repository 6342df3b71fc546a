"""`Darkroom`: from run files to images and calibrations, in steps that can be cancelled.

It works on files, so whatever it shows has been saved. Importing it does not import torch.
"""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import thzcam
from thzcam.errors import Error, InputError
from thzcam.gui.backend.fit_report import FitReport, report_of
from thzcam.optics.masks import bernoulli
from thzcam.optics.model import Optics
from thzcam.results.export.formats import export
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.storage.files import free_name
from thzcam.storage.following import Follower
from thzcam.storage.run import Run
from thzcam.workflows.catalogue import Listing, list_runs

if TYPE_CHECKING:
    from thzcam.imaging.live import LiveImager
    from thzcam_calibration import Fit


class CancelledError(Error):
    """The work was given up on request."""


@dataclass(frozen=True)
class Recipe:
    """The choices of `reconstruct`, and the `window` of `LiveImager`."""

    method: str = DEFAULT_METHOD
    calibration: Path | None = None
    scene: str = "auto"
    refractive_index: float | None = None
    standoff_mm: float | None = None
    window: int | None = None


@dataclass(frozen=True)
class Preview:
    result: Result
    still_improving: bool


class Darkroom:
    """One thread works with it. Any other may call the methods from `steps` on."""

    def __init__(self) -> None:
        self._follower = Follower()
        self._live: tuple[Recipe, LiveImager] | None = None
        self._looks: deque[object] = deque(maxlen=4)
        self._fit: Fit | None = None
        self._steps, self._cancelled = (0, 0), False

    def warm_up(self) -> None:
        """Load the libraries and the prior now, rather than for the first image."""
        import torch

        # Threads that share a core with the instruments or the window only wait for each other.
        torch.set_num_threads(max(1, min(torch.get_num_threads(), (os.cpu_count() or 1) - 1)))
        optics = Optics((8, 8), 0.5, 0.856, 10.0, 175.0)
        masks = bernoulli(optics.shape, 40)
        thzcam.LiveImager().update(Run(masks, optics.predict(masks, np.eye(8)), optics))

    def preview(self, paths: Sequence[Path], recipe: Recipe) -> Preview | None:
        """A quick image of a run in progress, or of the last files of a continuous series.

        None while there are too few readings, and once nothing new has come for a few calls.
        """
        imager, runs = (
            self._imager(recipe),
            self._follower.read(paths if recipe.window else paths[-1:]),
        )
        self._looks.append(look := (imager, runs[-1].info.uuid, int(runs[-1].taken.sum())))
        if self._looks.count(look) == self._looks.maxlen:
            return None
        result = imager.update(runs)
        return None if result is None else Preview(result, imager.still_improving)

    def finish(self, paths: Sequence[Path], recipe: Recipe) -> Result:
        """The image in full quality: of the last window if the recipe has one, else of all."""
        self._follower = Follower()  # Let go of the masks.
        if recipe.window:
            return self._imager(recipe).finish([thzcam.load(path) for path in paths])
        return self.develop(paths, recipe)

    def develop(self, paths: Sequence[Path], recipe: Recipe) -> Result:
        """One image from all of the runs."""
        return thzcam.reconstruct(
            [thzcam.load(path) for path in paths],
            recipe.method,
            calibration=recipe.calibration,
            scene=recipe.scene,
            refractive_index=recipe.refractive_index,
            standoff_mm=recipe.standoff_mm,
            on_progress=self._step,
        )

    def export(self, result: Result, path: Path, overwrite: bool = False) -> list[Path]:
        return export(result, path, overwrite)

    def calibrate(self, paths: Sequence[Path]) -> FitReport:
        """Fit the bench to runs of the standard target, and keep the fit for `save_fit`."""
        from thzcam_calibration import calibrate

        self._fit = None
        self._fit = calibrate([thzcam.load(path) for path in paths])
        return report_of(self._fit)

    def save_fit(self, folder: Path) -> Path:
        """Write the calibration under today's date, with its figure beside it."""
        from thzcam.workflows.calibrating import Outputs

        if self._fit is None or not self._fit.determined:
            raise InputError("There is no calibration to save. Measure the target first.")
        path = free_name(folder.absolute() / f"calibration-{date.today()}.h5")
        Outputs(path, free_name(path.with_suffix(".pdf"))).write(self._fit)
        return path

    def draw_target(self, optics: Optics, path: Path, overwrite: bool = False) -> None:
        from thzcam_calibration import save_target_drawing

        save_target_drawing(optics, path, overwrite)

    def steps(self) -> tuple[int, int]:
        return self._steps

    def cancel(self) -> None:
        """Make `develop` raise `CancelledError`, until `reset`."""
        self._cancelled = True

    def reset(self) -> None:
        self._steps, self._cancelled = (0, 0), False

    def list_runs(self, folder: Path) -> list[Listing]:
        return list_runs(folder)

    def _step(self, done: int, total: int) -> None:
        if self._cancelled:
            raise CancelledError
        self._steps = (done, total)

    def _imager(self, recipe: Recipe) -> "LiveImager":
        wanted = Recipe(recipe.method, recipe.calibration, window=recipe.window)
        if self._live is None or self._live[0] != wanted:
            imager = thzcam.LiveImager(
                wanted.method, calibration=wanted.calibration, window=wanted.window
            )
            self._live = wanted, imager
        return self._live[1]
