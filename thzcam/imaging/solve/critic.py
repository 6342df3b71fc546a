"""The learned prior's opinion of a bench, which tells the fit where to go and when to stop."""

from functools import cache

import numpy as np

from thzcam.imaging.correct.bench_space import can_show_blur
from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge.risk import Signs
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Estimate, explains, first_estimate, learned_prior
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem, at_best_level
from thzcam.retrieval.sampler import Annealing, Sampler
from thzcam.retrieval.scene_maps import RealMaps

_FOR_OPTICS = Annealing(first_sigma=0.3, steps=8, averaged_steps=3)  # From a scene that is near.
# With the linear test passed too, a search seldom gains: benchmarks/rough_benches.py.
_CONVINCING_SSIM, _UNBLURRED = 0.935, 1.3


class LearnedCritic:
    """A prior that knows real scenes does not bend the optics to suit itself, as total variation
    does a little.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self.estimate = cache(self._estimate)  # The one that is chosen becomes the image.
        self._signs = cache(self._find_signs)

    def _estimate(self, corrected: Corrected) -> Estimate:
        return first_estimate(corrected, self._request)

    def scene(self, corrected: Corrected) -> Array:
        return self.estimate(corrected).amplitude.astype(np.float32)

    def expected_ssim(self, corrected: Corrected) -> float:
        """A beam shades the image whether or not its ripple is fitted, so that is left aside."""
        return self._signs(corrected)._replace(shading=1.0).expected_ssim

    def is_convinced(self, corrected: Corrected) -> bool:
        sure = self.expected_ssim(corrected) > _CONVINCING_SSIM
        return sure and not self.may_be_blurred(corrected)

    def may_be_blurred(self, corrected: Corrected) -> bool:
        return can_show_blur(corrected) and self._signs(corrected).sharpness < _UNBLURRED

    def can_draw(self, corrected: Corrected) -> bool:
        return explains(self.estimate(corrected), corrected)

    def _find_signs(self, corrected: Corrected) -> Signs:
        estimated = self.estimate(corrected)
        assert estimated.amplitude_sd is not None
        return Signs.of(corrected, estimated.amplitude, estimated.amplitude_sd)

    def solve(self, problem: Problem, scene: Array) -> Array:
        prior = learned_prior(self._request, scene.size)
        sampler = Sampler(RealMaps(scene, absolute=False), prior, self._request.seed, chains=2)
        return np.asarray(at_best_level(problem, sampler.run(problem, _FOR_OPTICS)[0][0])[0])
