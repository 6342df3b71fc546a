"""`reconstruct`: correct, solve, judge."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from thzcam.imaging.correct.echo import averaged, is_echo_series
from thzcam.imaging.correct.faults import Faults, no_faults
from thzcam.imaging.correct.observations import observe
from thzcam.imaging.correct.survey import Survey, survey
from thzcam.imaging.inputs import (
    as_calibration,
    check_one_scene,
    check_recipe,
    checked_runs,
    with_optics_in_force,
)
from thzcam.imaging.judge.verdict import judge
from thzcam.imaging.solve.estimate import Estimate, OnProgress, Recipe, estimate, plateau
from thzcam.imaging.solve.phase import from_background, thickness_per_rad_mm
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD, PUBLISHED_METHODS
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.calibration import Calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run

if TYPE_CHECKING:
    from thzcam.retrieval.priors.files import Prior


def reconstruct(
    run: Run | Sequence[Run],
    method: str = DEFAULT_METHOD,
    *,
    prior: "Prior | None" = None,
    calibration: Calibration | StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
    scene: str = "auto",
    correct: bool = True,
    standoff_mm: float | None = None,
    refractive_index: float | None = None,
    on_progress: OnProgress = None,
) -> Result:
    """The image in a run, or in several runs of one scene at different stand-offs.

    `correct=False` skips the corrections and the verdict. `standoff_mm` sets the focus by hand.
    With a `refractive_index`, a complex scene's phase also gives its thickness.
    """
    runs, recipe = checked_runs(run), Recipe(method, prior, seed, device)
    check_recipe(recipe, scene, runs)
    calibration = as_calibration(calibration)
    runs = with_optics_in_force(runs, calibration, standoff_mm)
    check_one_scene(runs)
    mm_per_rad = None
    if refractive_index is not None:
        mm_per_rad = thickness_per_rad_mm(runs[0].optics.wavelength_mm, refractive_index)

    with one_blas_thread():
        observations = observe(runs)
        if correct and is_echo_series(runs):
            observations = averaged(observations)
        if correct:
            found = survey(
                observations, scene, standoff_mm is None, method not in PUBLISHED_METHODS
            )
        else:
            found = Survey(no_faults(observations, is_complex=scene == "complex"))
        estimated = estimate(found.faults, recipe, on_progress)
        warnings = judge(found, estimated, method) if correct else []

    if calibration is not None:
        warnings += [f"The calibration warned: {warning}" for warning in calibration.warnings]
    result = result_of(estimated, found.faults, runs, recipe)
    changes: dict[str, Any] = {}
    if mm_per_rad is not None and result.phase is not None:
        changes["thickness_mm"] = mm_per_rad * result.phase
        if result.phase_uncertainty is not None:
            changes["thickness_uncertainty_mm"] = mm_per_rad * result.phase_uncertainty
    settings = {
        "scene": scene,
        "correct": correct,
        "standoff_mm": standoff_mm,
        "refractive_index": refractive_index,
        "calibration_uuid": calibration and calibration.uuid,
    }
    return replace(
        result,
        corrections=result.corrections + found.corrections,
        warnings=warnings,
        settings=result.settings | {key: v for key, v in settings.items() if v is not None},
        **changes,
    )


def result_of(estimated: Estimate, faults: Faults, runs: Sequence[Run], recipe: Recipe) -> Result:
    """An estimate in the user's units, before any verdict."""
    observations, amplitude = faults.observations, estimated.amplitude
    unit = 1.0 if observations.absolute else plateau(amplitude) or 1.0
    prior = {} if recipe.prior is None else {"prior": os.fspath(recipe.prior)}
    return Result(
        image=amplitude.clip(0, 1) if observations.absolute else amplitude / unit,
        uncertainty=None if estimated.amplitude_sd is None else estimated.amplitude_sd / unit,
        phase=None if estimated.phase is None else from_background(estimated.phase, amplitude),
        phase_uncertainty=estimated.phase_sd,
        optics=observations.optics,
        relative=not observations.absolute,
        corrections=list(observations.notes),
        method=recipe.method,
        readings_used=int(faults.used.sum()),
        sample=runs[0].info.sample,
        run_uuids=[run.info.uuid for run in runs],
        settings={"seed": recipe.seed, "device": recipe.device} | prior,
    )
