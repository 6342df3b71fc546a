"""What the readings say about each map of an estimate, in the brief form that a result carries.

That is JᵀJ over the noise, where J is the readings' change with the map. Diffraction makes it
nearly a convolution under the beam's envelope, which a few random probes show.
"""

import numpy as np
from scipy.linalg import orth
from scipy.ndimage import gaussian_filter

from thzcam.results.error_model import ErrorModel, to_cosines
from thzcam.retrieval.operators import Array
from thzcam.retrieval.probes import fixed_noise
from thzcam.retrieval.problem import TINY, Jacobian, Problem

_PROBES = 12  # Smoothed over a dozen cosines, they give the spectrum to about a tenth.
# With fewer readings than pixels, the errors of all other pixels act on each reading as noise.
# This is their variance over the stated one, which is on the safe side: benchmarks/measuring.py.
_CROSSTALK = 0.4
# A step in phase within a pixel passes for a loss, and the phase then comes out up to 6 % large.
_PHASE_SCALE_ERROR = 0.04
_WIDEST_SCALE_ERROR = 0.1  # Bounds it where a fitted gain leaves the readings no say.


def error_models(
    problem: Problem, scene: Array, tangents: Array, sds: Array, gain_error: float
) -> list[ErrorModel]:
    """One for each map. `tangents` are the scene's change with each, and `sds` their σ.

    `gain_error` is the relative error that the gain leaves in the first map.
    """
    fields = problem.fields(scene[None].astype(tangents.dtype))
    jacobian, sizes = Jacobian(problem, fields, tangents[None]), problem.operator.block_sizes
    # Every mask sees a run's brightness, which would swamp the spectrum. It is treated apart.
    brighter = jacobian.push_fields(fields - problem.operator.background)
    runs = np.repeat(np.eye(len(sizes), dtype=np.float32), sizes, axis=1)
    strong = orth(problem.relevant(runs * brighter).T, rcond=1e-4).T

    probes = fixed_noise(_PROBES, brighter.shape[1])
    patterns = np.vstack([jacobian.misfit, problem.relevant(probes)])
    patterns -= patterns @ strong.T @ strong
    overall = brighter / (np.linalg.norm(brighter) + TINY)
    (totals,), pulled = np.split(jacobian.pull(np.vstack([overall, patterns])), [1])
    seen = np.mean(pulled[1:] ** 2, axis=0)  # The diagonal of JᵀJ.
    unexplained = np.sum(patterns[0] ** 2) + _CROSSTALK * np.sum(seen * sds**2)
    noise = float(unexplained) / problem.degrees_of_freedom + float(TINY)

    # The share by which the readings want the scene brighter.
    precision = float(np.sum(brighter**2)) / noise + _WIDEST_SCALE_ERROR**-2
    too_dim = float(np.vdot(brighter, jacobian.misfit)) / noise / precision

    models, crosstalk = [], np.sum((totals * sds) ** 2, axis=(1, 2))
    for index, diagonal in enumerate(seen):
        envelope = gaussian_filter(diagonal, np.divide(scene.shape, 10)) + TINY
        light = np.sqrt(envelope / envelope.mean())
        power = np.mean(to_cosines(pulled[1:, index] / light) ** 2, axis=0)
        information = gaussian_filter(power, 1.0) / np.float32(noise)
        pull = pulled[0, index] / np.float32(noise)
        total = totals[index] / np.float32(np.sqrt(noise + crosstalk.sum() - crosstalk[index]))
        scales = (0.0, _PHASE_SCALE_ERROR) if index else (too_dim, gain_error)
        models.append(ErrorModel(information, light, pull, total, *scales))
    return models
