"""Everything that is settled before a method runs: the faults, the bench and the kind of scene."""

from dataclasses import replace

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic
from thzcam.imaging.correct.bench_notes import bench_notes
from thzcam.imaging.correct.bench_search import better_bench, doubt_of, odds_against, polished
from thzcam.imaging.correct.bench_space import space_of
from thzcam.imaging.correct.faults import MIN_READINGS, Corrected, find_faults, with_entered_echo
from thzcam.imaging.correct.gain import is_too_bright
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.phase_signs import PhaseSigns, is_of_sample
from thzcam.imaging.correct.ripple_search import ripple_trial
from thzcam.imaging.request import Request
from thzcam.notes import Note
from thzcam.optics.parameters import Parameters
from thzcam.storage.run import Role

_USUAL_ODDS = 0.5  # Nine right benches in ten stay below it.
_SUSPECT_ODDS, _PLAIN_ODDS = 1.8, 3.0  # Set by hand. Few right benches reach these.
_SOME_GAIN, _RIPPLE_BIAS = 0.98, 0.06  # What a ripple's freedom gains on an even beam.
_SHADING_PER_RIPPLE = 0.7  # A ripple has as much amplitude as phase, and that passes for the scene.
_RIPPLE_STEPS = 3  # More gain nothing, as the polish follows.
_FOUND_PHASE = Note(
    "A real scene does not explain the readings and a complex one does: recovered the phase.",
    "phase",
)


def survey(observations: Observations, request: Request, critic: Critic | None) -> Corrected:
    if request.scene == "complex":
        return with_bench_fitted(with_entered_echo(find_faults, observations, True), request)
    entered = with_entered_echo(find_faults, observations, False)
    start = _start(entered, request)
    odds = _odds(entered, start, critic)
    if critic and odds < _USUAL_ODDS and _is_as_entered(entered, start, critic):
        return entered
    phase = PhaseSigns.of(entered)
    real = _on_best_bench(entered, start, critic, odds, phase) if start else entered
    if request.scene == "auto" and not request.published and phase.calls_for_complex(entered, real):
        noted = replace(entered.observations, notes=(*observations.notes, _FOUND_PHASE))
        plastic = with_bench_fitted(find_faults(noted, is_complex=True), request)
        if is_of_sample(entered) or not critic or critic.can_draw(plastic):
            return plastic
    if start and critic:  # Only now, since a ripple could pass for any plastic.
        real = _with_ripple(entered, start, real, critic)
    return replace(real, shifts_phase=True) if phase.is_evident(real) else real


def _odds(entered: Corrected, start: BenchFit | None, critic: Critic | None) -> float:
    """Against the entered bench, by the linear test."""
    odds = odds_against(start, entered.quick.scene) if start else 0.0
    if not (start and critic) or odds >= _PLAIN_ODDS:
        return odds
    if odds < _USUAL_ODDS and critic.is_convinced(entered):
        return odds
    # Many readings show total variation's own bias, which the prior's scene does not share.
    return odds_against(start, critic.scene(entered)) * min(odds, 1)


def _is_as_entered(entered: Corrected, start: BenchFit | None, critic: Critic) -> bool:
    if start and (start.may_hide_gap or ripple_trial(start, if_evident=True).undercuts(start)):
        return False
    return critic.is_convinced(entered)


def _on_best_bench(
    entered: Corrected, start: BenchFit, critic: Critic | None, odds: float, phase: PhaseSigns
) -> Corrected:
    suspect = bool(critic) and odds > _SUSPECT_ODDS
    found = _finished(entered, better_bench(start, critic, suspect, phase.shifted), critic)
    found_gap = start.may_hide_gap and found.observations.optics.standoff_mm > 0
    if not critic or found is entered:
        return found
    # The prior's opinion decides, unless a plain sign in the misfit has led to a simpler scene.
    plain = odds >= _PLAIN_ODDS or phase.shifted or found_gap
    if plain and entered.quick.rival(found.problem()).score < entered.quick.score:
        return found
    return max(entered, found, key=critic.expected_ssim)


def _with_ripple(entered: Corrected, start: BenchFit, real: Corrected, critic: Critic) -> Corrected:
    fit = start
    if real is not entered:
        vector = start.space.vector(Parameters.of(real.observations.optics))
        as_found = replace(real.observations, notes=entered.observations.notes)
        fit = _under_own_faults(replace(start, vector=vector), replace(real, observations=as_found))
    trial = ripple_trial(fit)
    # What the search has found may stand in for part of a ripple, so less will do there.
    if not (trial.undercuts(fit) if real is entered else trial.cost < _SOME_GAIN * fit.cost):
        return real
    uneven = _finished(entered, trial.descended(_RIPPLE_STEPS), critic)
    return uneven if real.quick.rival(uneven.problem()).beats(real.quick, _RIPPLE_BIAS) else real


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
    if not best or not (best.space.names or best.ripple):
        return entered
    found = _faults_of(best)
    if is_too_bright(found) and not is_too_bright(entered):
        return entered  # No sample passes more than all.
    notes = bench_notes(entered.observations.optics, found.observations.optics, best.space.names)
    observations = replace(found.observations, notes=(*found.observations.notes, *notes))
    ripple_rms = observations.optics.transfer.ripple_rms if best.ripple else 0.0
    doubt = np.hypot(doubt_of(best), _SHADING_PER_RIPPLE * ripple_rms * abs(found.quick.scene))
    return replace(found, observations=observations, doubt=doubt, ripple_rms=ripple_rms)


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
