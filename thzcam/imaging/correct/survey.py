"""Everything that is settled before a method runs: the faults, the bench and the kind of scene."""

from dataclasses import replace

from thzcam.imaging.correct.bench_fit import BenchFit, Solver
from thzcam.imaging.correct.bench_notes import bench_notes
from thzcam.imaging.correct.bench_search import doubt_of, is_suspect, polished, search
from thzcam.imaging.correct.bench_space import space_of
from thzcam.imaging.correct.faults import MIN_READINGS, Corrected, find_faults
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.request import Request
from thzcam.notes import Note
from thzcam.storage.run import Role

_MOSTLY_OPEN = 0.45  # Plastic absorbs little, and a stencil mostly blocks.
_FINE_FIT = 0.05  # No phase is sought where less than this is unexplained.
_FOUND_PHASE = Note(
    "A real scene does not explain the readings and a complex one does: recovered the phase.",
    "phase",
)


def survey(observations: Observations, request: Request, solver: Solver | None) -> Corrected:
    """`solver` knows real scenes better than the quick fit does."""
    entered = find_faults(observations, request.scene == "complex")
    if entered.used.sum() < MIN_READINGS:
        return entered
    if request.scene == "complex":
        return with_bench_fitted(entered, request, None)
    real = with_bench_fitted(entered, request, solver)
    if not _might_shift_phase(real):
        return real
    # A tilt or a curvature is a smooth phase too, so the real scene has had its chance with those.
    shifted = entered.on(observations, is_complex=True)
    if not shifted.quick.beats(real.quick):
        return real
    if request.scene == "real" or request.published or not _is_like_plastic(shifted):
        return replace(real, shifts_phase=True)
    observations = replace(observations, notes=(*observations.notes, _FOUND_PHASE))
    return with_bench_fitted(find_faults(observations, is_complex=True), request, None)


def with_bench_fitted(entered: Corrected, request: Request, solver: Solver | None) -> Corrected:
    traits = entered.observations.readings.traits
    if traits.signed or not traits.redundant or not _masks_work(entered):
        return entered
    space = space_of(entered, may_refocus=request.standoff_mm is None)
    # Above 2, a step would overshoot for ever along what the scene takes up none of.
    unseen = min(2.0, 1 + entered.quick.problem.pixels / entered.count / 2)
    start = _under_own_faults(BenchFit(entered, space, space.origin, unseen), entered)
    if not is_suspect(start) or not (best := search(start)).corrected.quick.beats(
        start.corrected.quick
    ):
        return entered
    # What passed for a fault under the wrong optics is judged anew, and what they hid comes out.
    best = polished(_under_own_faults(best, _faults_of(best)), solver)
    if not best.space.names:
        return entered
    found = _faults_of(best)
    notes = bench_notes(entered.observations.optics, found.observations.optics, best.space.names)
    observations = replace(found.observations, notes=(*found.observations.notes, *notes))
    return replace(found, observations=observations, doubt=doubt_of(best))


def _masks_work(entered: Corrected) -> bool:
    """Whether half-open masks read well between the references, as they do on any working bench."""
    half, opened, closed = map(entered.level, Role)
    margin = 0.02 * max(abs(opened), abs(closed))
    out_of_order = opened - half <= 5 * margin or half - closed <= margin  # False with none.
    return bool(entered.observations.signal.any()) and not out_of_order


def _faults_of(fit: BenchFit) -> Corrected:
    observations = fit.corrected.observations.under(fit.parameters, fit.scene)
    return find_faults(observations, fit.corrected.quick.is_complex)


def _under_own_faults(fit: BenchFit, faults: Corrected) -> BenchFit:
    """The fit with drift, lag and spikes removed. The references are its own to explain."""
    coding, patterns = faults.observations.readings.coding, faults.uncertain
    in_time = None if patterns is None else patterns[patterns[:, coding].any(axis=1)]
    faults = replace(faults, offset=0.0, uncertain=in_time)
    return replace(fit, corrected=faults.on(faults.observations), solved=None)


def _might_shift_phase(real: Corrected) -> bool:
    coherent = real.observations.optics.detection != "bucket"
    return coherent and real.used.sum() >= 2 * MIN_READINGS and real.quick.unexplained > _FINE_FIT


def _is_like_plastic(shifted: Corrected) -> bool:
    """Behind a stencil, a phase is more likely the beam's, unless that has been ruled out."""
    sizes, runs = abs(shifted.quick.scene), shifted.observations.readings.runs
    vouched_for = len(runs) > 1 or bool(runs[0].info.calibration_uuid)
    return vouched_for or bool(sizes.mean() > _MOSTLY_OPEN * min(1.0, float(sizes.max())))
