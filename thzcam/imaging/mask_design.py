"""The mask whose reading would tell most, from scenes that all fit the readings so far.

A few drawn scenes give only a few directions of doubt. As in an ensemble Kalman filter, doubts
far apart are taken to be unrelated, which turns each draw into many.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from thzcam.control import checkpoint
from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.solve.estimate import Estimate
from thzcam.optics.echo import transfer_near
from thzcam.optics.masks import Masks
from thzcam.retrieval.levels import is_mostly_open
from thzcam.retrieval.operators import Array

# These were searched on the scenes of benchmarks/masks.py.
_COPIES, _REACH_PX = 12, 4.0  # Of each draw, and how far its doubts stay related.
_REMEMBERED = 64  # Older masks are coarse, and see little of the doubt that is left.
_ROUNDS = 4  # Of each power iteration.
_READINGS_TO_KNOW_NOISE = 100  # With fewer, what the prior misses passes for noise.


class Doubts:
    """What opening each mask pixel adds to a reading, and random errors of that."""

    def __init__(self, corrected: Corrected, estimated: Estimate, rng: np.random.Generator) -> None:
        assert estimated.sampler is not None
        scenes, optics = estimated.sampler.draws[:, 0], corrected.observations.optics
        mean, self._shape, self._rng = scenes.mean(axis=0), optics.shape, rng
        errors = np.tile(scenes - mean, (_COPIES, 1, 1))
        errors *= self._patches(len(errors))
        views = np.concatenate([mean[None], errors / np.float32(np.sqrt(len(errors)))])
        if optics.detection != "bucket":  # A bucket's are exact where the masks lie on the sample.
            if optics.detection == "field" or is_mostly_open(mean):  # It may shift the phase.
                turns = np.exp(2j * np.pi * rng.random(len(errors), np.float32))
                views = views * np.r_[np.complex64(1), turns][:, None, None]
            weights = transfer_near(optics, mean).to_mask_plane(views)[0]
            views = (weights * np.sign(weights[0].sum()).conj()).real
        self._light, self._errors = views[0].ravel(), views[1:].reshape(len(errors), -1)
        self._noise = estimated.sampler.noise_variance + 1e-30
        # Only a reading of the intensity rises over the noise as the field grows.
        known = min(1, corrected.count / _READINGS_TO_KNOW_NOISE) ** 2
        self._brightening = known * (optics.detection == "coherent")

    def expect(self, masks: Masks, unread: int) -> None:
        """Allow for the masks so far, of which the last `unread` have no reading yet."""
        recent = masks[-_REMEMBERED - unread :].reshape(-1, len(self._light))
        self._measure(np.vstack([np.ones_like(self._light), recent]))

    def settle(self) -> Masks:
        """The most telling mask, whose reading the doubts then allow for."""
        checkpoint()
        errors, light = self._errors, self._light
        pattern = self._rng.standard_normal(len(errors), np.float32) @ errors
        for _ in range(_ROUNDS):
            pattern = errors @ np.sign(pattern) @ errors
        mask = (pattern > 0) ^ (np.sign(pattern) @ light < 0)  # The brighter of two complements.
        for _ in range(_ROUNDS):  # Up the slope of the reading's variance over the noise.
            answers = errors @ mask.astype(np.float32)
            variance = float(answers @ answers) + 1e-30
            weight = self._brightening * self._noise / (self._noise + variance)
            mask = answers @ errors / variance + weight * light / (abs(light @ mask) + 1e-30) > 0
        self._measure(mask[None].astype(np.float32))
        return np.asarray(mask.reshape(self._shape), np.int8)

    def _measure(self, masks: Array) -> None:
        """Kalman's update of an ensemble, in its square-root form."""
        directions, sizes, _ = np.linalg.svd(self._errors @ masks.T, full_matrices=False)
        settled = 1 - np.sqrt(self._noise / (self._noise + sizes**2))
        self._errors = self._errors - (directions * settled) @ (directions.T @ self._errors)

    def _patches(self, count: int) -> Array:
        white = self._rng.standard_normal((count, *self._shape), np.float32)
        smooth = gaussian_filter(white, _REACH_PX, mode="wrap", axes=(1, 2))
        return np.asarray(smooth / smooth.std())
