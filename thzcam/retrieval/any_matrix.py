"""The default method and `tv` on any complex matrix, for a real image with values of 0 to 1."""

from typing import TYPE_CHECKING

import numpy as np

from thzcam.retrieval.operators import Array, MatrixOperator
from thzcam.retrieval.problem import Problem
from thzcam.retrieval.sampler import Annealing, Sampler
from thzcam.retrieval.scene_maps import RealMaps
from thzcam.retrieval.threads import one_blas_thread
from thzcam.retrieval.tv import solve_tv

if TYPE_CHECKING:
    from thzcam.retrieval.priors.files import Prior

# Unlike the camera's, a general matrix turns its phases as the image forms, which takes longer.
_TV_STEPS, _ANNEALING = 150, Annealing(0.6, 0.02, steps=48, inner_steps=4)


def solve_with_image_prior(
    matrix: Array,
    intensities: Array,
    shape: tuple[int, int],
    method: str,
    prior: "Prior | None",
    seed: int,
    background: Array | None,
) -> Array:
    unit = float(np.linalg.norm(matrix) / np.sqrt(matrix.size)) or 1.0  # For single precision.
    known = None if background is None else (background / unit).astype(np.complex64)
    operator = MatrixOperator(matrix / unit, shape, known)
    problem = Problem(operator, intensities / unit**2, np.ones(len(matrix), bool))
    scene = solve_tv(problem, ceiling=1.0, steps=_TV_STEPS).scene
    if method == "deepinit-pnp":
        from thzcam.retrieval.priors.inference import LearnedPrior

        denoise = LearnedPrior(prior, "cpu", problem.pixels)
        with one_blas_thread():
            sampler = Sampler(RealMaps(scene, absolute=True), denoise, seed, chains=4)
            scene = sampler.run(problem, _ANNEALING)[0]
    return scene.clip(0, 1).ravel().astype(float)
