"""Gives a film's layers the learned prior, and with it their uncertainty."""

from dataclasses import replace

import numpy as np

from thzcam.imaging.series.model import Film, LayerOperator
from thzcam.retrieval.operators import Array
from thzcam.retrieval.sampler import Annealing, Denoise, Sampler
from thzcam.retrieval.scene_maps import RealMaps

_CHAINS = 4
_BOTH_WAYS = 0.3  # A change that goes this far against its peak is not taken for noise there.
_DARK = 0.35  # The prior has seen few scenes that peak below this.


def sharpened(film: Film, prior: Denoise, absolute: bool, seed: int) -> tuple[Film, Array]:
    """The film with the mean of the sampled scenes, and the standard deviation of each layer.

    To the prior each layer is a picture of its own, from 0 to its peak. It would spread a faint
    change over the whole canvas, so of the changes only the doubt is taken from it.
    """
    layers, footage = film.maps, film.footage
    peak = float(layers[0].max())
    absolute = absolute and peak > _DARK
    lowest = layers.min(axis=(1, 2), keepdims=True)
    floors = np.where(lowest < -_BOTH_WAYS, lowest, 0)
    units = (1 - floors) / (1.0 if absolute else peak or 1.0)
    units[0] = 1

    weights = film.weights(footage.times)
    below = film.rows.sum(axis=(1, 2)) * (floors.ravel() @ weights).astype(np.float32)
    operator = LayerOperator(film.rows, weights * units[:, 0], footage.background + below)
    problem = replace(film.problem(nuisance=film.nuisance()), operator=operator)

    def denoise(noisy: Array, sigma: float) -> Array:
        return prior(noisy.reshape(-1, *layers.shape), sigma).reshape(noisy.shape)

    start = ((layers - floors) / units).reshape(operator.shape)
    sampler = Sampler(RealMaps(start, absolute), denoise, seed, _CHAINS)
    mean, sd = (maps.reshape(layers.shape) * units for maps in sampler.run(problem, Annealing()))
    return film.with_scene(mean[0]), sd
