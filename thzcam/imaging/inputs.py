"""Checks what `reconstruct` is given, and puts the right optics on each run."""

from collections.abc import Sequence

from thzcam.errors import InputError, require_choice, require_whole
from thzcam.imaging.solve.estimate import Recipe
from thzcam.retrieval.methods import DEVICES, METHODS, METHODS_WITH_PRIOR, PUBLISHED_METHODS, SCENES
from thzcam.storage.calibration import Calibration, load_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run

_MAX_MATRIX_ENTRIES = 2**28  # 2 GB, of which the published methods hold a few copies.
_SHARED_BY_RUNS = ("shape", "pixel_mm", "wavelength_mm", "detection", "chopped", "holder")


def checked_runs(runs: Run | Sequence[Run]) -> list[Run]:
    listed = list(runs) if isinstance(runs, list | tuple) else [runs]
    if not listed or not all(isinstance(run, Run) for run in listed):
        raise InputError("Give a Run or a list of them. thzcam.load(path) reads one from a file.")
    return listed  # type: ignore[return-value]


def check_one_scene(runs: Sequence[Run]) -> None:
    for name in _SHARED_BY_RUNS:
        if len(values := {getattr(run.optics, name) for run in runs}) > 1:
            listed = " and ".join(sorted(map(str, values)))
            raise InputError(f"Runs of one scene must agree in {name}, but these have {listed}.")
    if len({run.optics.gain is None for run in runs}) > 1:
        raise InputError("Only some of these runs know their gain. Give one calibration for all.")


def check_recipe(recipe: Recipe, scene: str, runs: Sequence[Run]) -> None:
    require_choice("method", recipe.method, METHODS)
    require_choice("scene", scene, SCENES)
    require_choice("device", recipe.device, DEVICES)
    require_whole("seed", recipe.seed, at_least=0)
    if recipe.prior is not None and recipe.method not in METHODS_WITH_PRIOR:
        raise InputError(f"{recipe.method} uses no prior. Leave prior out.")
    bucket = any(run.optics.detection == "bucket" for run in runs)
    if scene == "complex" and bucket:
        raise InputError(
            "A bucket detector reads only power, so these data cannot determine the phase. "
            'Use scene="real", or measure with a coherent detector.'
        )
    if recipe.method not in PUBLISHED_METHODS:
        return
    instead = "Use deepinit-pnp or tv."
    if bucket:
        raise InputError(f"{recipe.method} models a coherent detector, not a bucket. {instead}")
    if scene == "complex":
        raise InputError(f"{recipe.method} recovers only real scenes from a run. {instead}")
    if sum(run.masks.size for run in runs) > _MAX_MATRIX_ENTRIES:
        raise InputError(
            f"{recipe.method} needs the whole matrix, and masks x pixels is beyond its limit of "
            f"{_MAX_MATRIX_ENTRIES:,}. {instead}"
        )


def as_calibration(calibration: Calibration | StrPath | None) -> Calibration | None:
    if calibration is None or isinstance(calibration, Calibration):
        return calibration
    return load_calibration(calibration)


def with_optics_in_force(
    runs: Sequence[Run], calibration: Calibration | None, standoff_mm: float | None = None
) -> list[Run]:
    """The runs under a calibration, with the first moved to `standoff_mm` and the rest along."""
    optics = [run.optics for run in runs]
    if calibration is not None:
        for index, run in enumerate(runs):
            calibration.check_fits(run.optics)
            fitted = calibration.optics_at(run.position_mm)
            if run.position_mm is None or calibration.stage_mm is None:
                # With no stage to say so, the first run stood where the target did.
                moved_mm = run.optics.standoff_mm - runs[0].optics.standoff_mm
                fitted = fitted.at_standoff(fitted.standoff_mm + moved_mm)
            optics[index] = fitted
    if standoff_mm is not None:
        moved_mm = optics[0].at_standoff(standoff_mm).standoff_mm - optics[0].standoff_mm
        optics = [o.at_standoff(o.standoff_mm + moved_mm) for o in optics]
    return [
        run if o is run.optics else run.with_optics(o) for run, o in zip(runs, optics, strict=True)
    ]
