"""The learned prior's opinion of a bench, which tells the fit where to go and when to stop."""

from functools import cache

import numpy as np

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge.risk import risk_of
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Estimate, first_estimate, learned_prior
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem, at_best_level
from thzcam.retrieval.sampler import Annealing, Sampler
from thzcam.retrieval.scene_maps import RealMaps

_FOR_OPTICS = Annealing(first_sigma=0.3, steps=8, averaged_steps=3)  # From a scene that is near.


class LearnedCritic:
    """A prior that knows real scenes does not bend the optics to suit itself, as total variation
    does a little.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self.estimate = cache(self._estimate)  # The one that is chosen becomes the image.

    def _estimate(self, corrected: Corrected) -> Estimate:
        return first_estimate(corrected, self._request)

    def risk(self, corrected: Corrected) -> float:
        estimated = self.estimate(corrected)
        assert estimated.amplitude_sd is not None
        return risk_of(corrected, estimated.amplitude, estimated.amplitude_sd)

    def solve(self, problem: Problem, scene: Array) -> Array:
        prior = learned_prior(self._request, scene.size)
        sampler = Sampler(RealMaps(scene, absolute=False), prior, self._request.seed, chains=2)
        return np.asarray(at_best_level(problem, sampler.run(problem, _FOR_OPTICS)[0][0])[0])
