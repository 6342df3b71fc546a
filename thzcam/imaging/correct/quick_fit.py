"""A quick fit with no learned prior, to judge one model of the readings against another."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thzcam.readings.noise import robust_sd
from thzcam.retrieval.operators import Array
from thzcam.retrieval.probes import fixed_noise
from thzcam.retrieval.problem import TINY, Problem, at_best_level
from thzcam.retrieval.tv import STEPS, TvFit, solve_tv

_COMPLEX_STEPS = 80  # The phases have to turn into place first.
_USUAL_OPTIMISM = 3.0  # What half as many Bernoulli masks as pixels give.
_FAINT = 0.4  # The contrast of a scene that is hardly worth imaging.
_BY_CHANCE = 1.2  # Over the root of the readings. benchmarks/rough_benches.py counts what passes.


@dataclass(frozen=True, eq=False)
class QuickFit:
    """With a `start`, it takes only a few steps from there, as a live image needs."""

    problem: Problem
    is_complex: bool = False
    start: Array | None = None
    steep: bool | None = None

    @cached_property
    def fit(self) -> TvFit:
        steps = _COMPLEX_STEPS if self.is_complex else STEPS
        if self.start is not None:
            steps //= 3
        return solve_tv(
            self.problem,
            is_complex=self.is_complex,
            start=self.start,
            steps=steps,
            steep=self.steep,
        )

    @property
    def scene(self) -> Array:
        return self.fit.scene

    @property
    def cost(self) -> float:
        """Misfit plus complexity, over the readings' scatter. The better model has less."""
        return self.fit.cost / self.scatter

    @cached_property
    def scatter(self) -> float:
        problem = self.problem
        sizes = problem.readings if problem.linear else problem.amplitudes
        return robust_sd(sizes[problem.used] - np.median(sizes[problem.used])) + float(TINY)

    def beats(self, other: "QuickFit", bias: float) -> bool:
        """Whether it is simpler, and predicts held-out readings better, than chance would allow.

        `bias` is the share by which total variation itself may favour this kind of model.
        """
        share = 1 - bias - _BY_CHANCE / math.sqrt(self.problem.degrees_of_freedom)
        return self.cost < other.cost and self.score < share * other.score

    @property
    def score(self) -> float:
        """The geometric mean of the cost and the prediction error, which takes a second fit."""
        return math.sqrt(self.cost * self.relative_error)

    @property
    def predicts(self) -> bool:
        """Whether it foretells a new reading better than the readings' mean does."""
        return self.relative_error < 1

    @property
    def relative_error(self) -> float:
        """The prediction error over the readings' scatter."""
        return self.prediction_error / self.scatter

    def relative_misfit_of(self, scene: Array) -> float:
        """The rms misfit of another solver's scene, over the readings' scatter."""
        return self._rms(at_best_level(self.problem, scene)[1]) / self.scatter

    def rival(self, problem: Problem, is_complex: bool | None = None) -> "QuickFit":
        """A fit to another model of the readings, whose cost compares with this one's."""
        kind = self.is_complex if is_complex is None else is_complex
        return QuickFit(problem, kind, steep=self.fit.steep if self.steep is None else self.steep)

    @cached_property
    def predicted(self) -> Array:
        return self.problem.predict(self.scene)

    @cached_property
    def misfit(self) -> Array:
        """Of every reading, also of those that had no say, and with the nuisance terms left in."""
        return np.asarray((self.problem.readings - self.predicted) / self.problem.reading_scale)

    @cached_property
    def optimism(self) -> float:
        """How much larger a reading's misfit would be if the fit had not seen it.

        Found by nudging the readings, and seeing how much of the nudge the fit follows.
        """
        if self.start is not None:
            return _USUAL_OPTIMISM
        problem = self.problem
        signs = np.random.default_rng(1).choice([-1.0, 1.0], len(problem.used))
        nudge = problem.relevant(signs * (self._rms(self.misfit) + TINY) / 2)
        nudged = replace(problem, readings=problem.readings + nudge * problem.reading_scale)
        followed = (self.rival(nudged).predicted - self.predicted) / problem.reading_scale
        return 1 / float(np.clip(1 - followed @ nudge / (nudge @ nudge + 1e-60), 0.1, 1))

    @cached_property
    def prediction_error(self) -> float:
        """The rms misfit to be expected of a new reading."""
        return self.optimism * self._rms(self.misfit)

    @cached_property
    def unexplained(self) -> float:
        """The prediction error as a share of what the scene's features add to the readings."""
        problem, shape = self.problem, self.problem.operator.shape
        flat = np.full(shape, problem.flat_level, np.float32)
        # An empty beam has no features, and is judged against faint ones.
        faint = flat * (1 + _FAINT * fixed_noise(*shape))
        plain = problem.predict(flat)
        contrast = max(
            self._rms((readings - plain) / problem.reading_scale)
            for readings in (problem.readings, problem.predict(faint))
        )
        return self.prediction_error / max(contrast, 1e-30)

    def _rms(self, misfit: Array) -> float:
        return math.sqrt(
            np.sum(self.problem.relevant(misfit) ** 2) / self.problem.degrees_of_freedom
        )
