"""Everything that is settled before a method runs: the faults, the bench and the kind of scene."""

from dataclasses import replace

from thzcam.imaging.correct.bench_fit import BenchFit, Critic
from thzcam.imaging.correct.bench_notes import bench_notes
from thzcam.imaging.correct.bench_search import better_bench, doubt_of, odds_against, polished
from thzcam.imaging.correct.bench_space import space_of
from thzcam.imaging.correct.faults import MIN_READINGS, Corrected, find_faults, with_entered_echo
from thzcam.imaging.correct.gain import is_too_bright
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.phase_signs import PhaseSigns, is_of_sample
from thzcam.imaging.request import Request
from thzcam.notes import Note
from thzcam.storage.run import Role

_USUAL_ODDS = 0.5  # Nine right benches in ten stay below it.
_SUSPECT_ODDS, _PLAIN_ODDS = 1.8, 3.0  # Set by hand. Few right benches reach these.
_FOUND_PHASE = Note(
    "A real scene does not explain the readings and a complex one does: recovered the phase.",
    "phase",
)


def survey(observations: Observations, request: Request, critic: Critic | None) -> Corrected:
    if request.scene == "complex":
        return with_bench_fitted(with_entered_echo(find_faults, observations, True), request)
    entered = with_entered_echo(find_faults, observations, False)
    start = _start(entered, request)
    odds = odds_against(start, entered.quick.scene) if start else 0.0
    if critic and _is_as_entered(entered, start, critic, odds):
        return entered
    phase = PhaseSigns.of(entered)
    real = _on_best_bench(entered, start, critic, odds >= _PLAIN_ODDS, phase) if start else entered
    evident, of_sample = phase.is_evident(real), is_of_sample(entered)
    # Behind a stencil, a phase is more likely the beam's.
    wanted = phase.is_of_plastic(real) or (evident and of_sample)
    if wanted and request.scene == "auto" and not request.published:
        noted = replace(entered.observations, notes=(*observations.notes, _FOUND_PHASE))
        plastic = with_bench_fitted(find_faults(noted, is_complex=True), request)
        if of_sample or not critic or critic.can_draw(plastic):
            return plastic
    return replace(real, shifts_phase=True) if evident else real


def _is_as_entered(entered: Corrected, start: BenchFit | None, critic: Critic, odds: float) -> bool:
    if odds >= _PLAIN_ODDS or (start and start.may_hide_gap) or not critic.is_convinced(entered):
        return False
    # Many readings show total variation's own bias, which the prior's scene does not share.
    if not start or odds < _USUAL_ODDS:
        return True
    return odds * odds_against(start, critic.scene(entered)) < _USUAL_ODDS


def _on_best_bench(
    entered: Corrected, start: BenchFit, critic: Critic | None, at_odds: bool, phase: PhaseSigns
) -> Corrected:
    if not critic or at_odds or phase.shifted:
        return _finished(entered, better_bench(start, critic, rival=phase.shifted), critic)
    odds = odds_against(start, critic.scene(entered))
    found = _finished(entered, better_bench(start, critic, odds > _SUSPECT_ODDS), critic)
    if odds >= _PLAIN_ODDS or (start.may_hide_gap and found.observations.optics.standoff_mm):
        return found
    # Without a plain sign in the misfit, the entered bench is the one to beat.
    return max(entered, found, key=critic.expected_ssim)


def with_bench_fitted(entered: Corrected, request: Request) -> Corrected:
    start = _start(entered, request)
    return _finished(entered, start and better_bench(start, None), None)


def _start(entered: Corrected, request: Request) -> BenchFit | None:
    """None where the readings cannot tell of the bench."""
    traits = entered.observations.readings.traits
    if entered.count < MIN_READINGS or traits.signed or not traits.redundant:
        return None
    if not _masks_work(entered):
        return None
    space = space_of(entered, may_refocus=request.standoff_mm is None)
    # Above 2, a step would overshoot for ever along what the scene takes up none of.
    unseen = min(2.0, 1 + entered.quick.problem.pixels / entered.count / 2)
    return _under_own_faults(BenchFit(entered, space, space.origin, unseen), entered)


def _finished(entered: Corrected, better: BenchFit | None, critic: Critic | None) -> Corrected:
    # What passed for a fault under the wrong optics is judged anew, and what they hid comes out.
    best = better and polished(_under_own_faults(better, _faults_of(better)), critic)
    if not best or not best.space.names:
        return entered
    found = _faults_of(best)
    if is_too_bright(found) and not is_too_bright(entered):
        return entered  # No sample passes more than all.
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
    # With a chopped projector the offset mends the unlit level, which no parameter does.
    offset = 0.0 if faults.observations.unlit is None else faults.offset
    faults = replace(faults, offset=offset, uncertain=in_time)
    return replace(fit, corrected=faults.on(faults.observations), solved=None)
