"""Which bench a sample is imaged on: the entered one, or one that its readings call for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic
from thzcam.imaging.correct.bench_notes import bench_notes
from thzcam.imaging.correct.bench_search import better_bench, doubt_of, odds_against, polished
from thzcam.imaging.correct.bench_space import space_of
from thzcam.imaging.correct.faults import MIN_READINGS, Corrected, find_faults
from thzcam.imaging.correct.gain import is_too_bright
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.imaging.correct.ripple_search import ripple_trial
from thzcam.imaging.request import Request
from thzcam.optics.parameters import Parameters
from thzcam.storage.run import Role

_USUAL_ODDS = 0.5  # Nine right benches in ten stay below it.
_SUSPECT_ODDS, _PLAIN_ODDS = 1.8, 3.0  # Set by hand. Few right benches reach these.
# What a ripple's freedom gains on the even beams of benchmarks/rough_benches.py: in a step, of the
# cost, and in the end, of the score.
_RIPPLE_STEP_BIAS, _RIPPLE_BIAS = 0.02, 0.06
_RIPPLE_STEPS = 3  # More gain nothing, as the polish follows.
_SHADING_PER_RIPPLE = 0.7  # A ripple has as much amplitude as phase, and that passes for the scene.


@dataclass(frozen=True, eq=False)
class BenchChoice:
    entered: Corrected
    start: BenchFit
    critic: Critic | None

    @classmethod
    def of(cls, entered: Corrected, request: Request, critic: Critic | None) -> Self | None:
        """None where the readings cannot tell of the bench."""
        traits = entered.observations.readings.traits
        if entered.count < MIN_READINGS or traits.signed or not traits.redundant:
            return None
        if not _masks_work(entered):
            return None
        space = space_of(entered, may_refocus=request.standoff_mm is None)
        # Above 2, a step would overshoot for ever along what the scene takes up none of.
        unseen = min(2.0, 1 + entered.quick.problem.pixels / entered.count / 2)
        start = BenchFit(entered, space, space.origin, unseen)
        return cls(entered, _under_own_faults(start, entered), critic)

    @property
    def is_as_entered(self) -> bool:
        """Whether the tests that cost little leave no room for a search."""
        if not self.critic or self.start.may_hide_gap or self._odds >= _USUAL_ODDS:
            return False
        if not self.critic.is_convinced(self.entered):
            return False
        return not ripple_trial(self.start, if_evident=True).undercuts(self.start)

    def best(self, rival: QuickFit | None = None) -> Corrected:
        """A `rival` explains the readings better than the entered bench, so some bench may too."""
        entered, critic = self.entered, self.critic
        found = self._finished(better_bench(self.start, critic, self._odds > _SUSPECT_ODDS, rival))
        if not critic or found is entered:
            return found
        # The prior's opinion decides, unless a plain sign in the misfit has led to a simpler scene.
        found_gap = self.start.may_hide_gap and found.observations.optics.standoff_mm > 0
        plain = self._odds >= _PLAIN_ODDS or rival or found_gap
        if plain and entered.quick.rival(found.problem()).score < entered.quick.score:
            return found
        return max(entered, found, key=critic.expected_ssim)

    def with_ripple(self, best: Corrected) -> Corrected:
        """The `best` bench under an uneven beam, if the readings call for one."""
        if not self.critic:
            return best
        fit = self.start if best is self.entered else self._fit_at(best)
        trial = ripple_trial(fit)
        # What the search has found may stand in for part of a ripple, so less will do there.
        gains = trial.cost < (1 - _RIPPLE_STEP_BIAS) * fit.cost
        if not (trial.undercuts(fit) if best is self.entered else gains):
            return best
        if (trial := trial.descended(_RIPPLE_STEPS)).cost > (1 - _RIPPLE_BIAS) * fit.cost:
            return best
        uneven = self._finished(trial)
        simpler = best.quick.rival(uneven.problem()).beats(best.quick, _RIPPLE_BIAS)
        return max(best, uneven, key=self.critic.expected_ssim) if simpler else best

    @cached_property
    def _odds(self) -> float:
        """Against the entered bench, by the linear test. With no critic, trials decide."""
        if not self.critic:
            return 0.0
        odds = odds_against(self.start, self.entered.quick.scene)
        if odds >= _PLAIN_ODDS or (odds < _USUAL_ODDS and self.critic.is_convinced(self.entered)):
            return odds
        # Many readings show total variation's own bias, which the prior's scene does not share.
        return odds_against(self.start, self.critic.scene(self.entered)) * min(odds, 1)

    def _fit_at(self, found: Corrected) -> BenchFit:
        vector = self.start.space.vector(Parameters.of(found.observations.optics))
        unnoted = replace(found.observations, notes=self.entered.observations.notes)
        fit = replace(self.start, vector=vector)
        return _under_own_faults(fit, replace(found, observations=unnoted))

    def _finished(self, better: BenchFit | None) -> Corrected:
        entered = self.entered
        # What passed for a fault under the wrong optics is judged anew, and what it hid comes out.
        best = better and polished(_under_own_faults(better, _faults_of(better)), self.critic)
        if not best or not best.is_free:
            return entered
        found = _faults_of(best)
        if is_too_bright(found) and not is_too_bright(entered):
            return entered  # No sample passes more than all.
        optics = found.observations.optics
        notes = bench_notes(entered.observations.optics, optics, best.space.names)
        observations = replace(found.observations, notes=(*found.observations.notes, *notes))
        ripple_rms = optics.transfer.ripple_rms if best.ripple else 0.0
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
