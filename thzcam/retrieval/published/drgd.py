"""Deep regularized gradient descent (Reiche and Jung): fit a generator's image to the readings."""

from typing import TYPE_CHECKING

import numpy as np

from thzcam.control import checkpoint
from thzcam.retrieval.published.problem import MatrixProblem, Vector
from thzcam.validation import NotNegative, Whole

if TYPE_CHECKING:
    from thzcam.retrieval.priors.files import Prior

# On the camera the first gradients dwarf the later ones, and Adam's usual memory of a thousand
# squared gradients would all but stop the descent there.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.9, 1e-8
_FIRST_LATENT_SD = 0.1  # Near 0 the image is a blend of all, so it favours no wrong one.


def generative_start(
    problem: MatrixProblem,
    *,
    rng: np.random.Generator,
    shape: tuple[int, int],
    prior: "Prior | None",
    latent_iterations: Whole = 200,
    latent_step: NotNegative = 0.1,
    tv_weight: NotNegative = 0.1,
) -> Vector:
    """G(z) after Adam's steps on ‖y - |field(G(z))|²‖² + tv_weight ‖G(z)‖_TV, from a random z."""
    from thzcam.retrieval.priors.files import load_network  # These two load torch.
    from thzcam.retrieval.priors.generator import LATENT_SIZE, Generator

    generate = load_network(prior or "mnist", Generator).differentiable(shape)
    latent = rng.normal(0, _FIRST_LATENT_SD, LATENT_SIZE)
    mean, square = np.zeros((2, LATENT_SIZE))
    for count in range(1, latent_iterations + 1):
        checkpoint()
        image, to_latent = generate(latent)
        gradient = to_latent(objective_gradient(problem, image, tv_weight))
        mean += (1 - _MEAN_DECAY) * (gradient - mean)
        square += (1 - _SQUARE_DECAY) * (gradient**2 - square)
        spread = np.sqrt(square / (1 - _SQUARE_DECAY**count)) + _EPSILON
        latent -= latent_step * mean / (1 - _MEAN_DECAY**count) / spread
    return generate(latent)[0].ravel()


def objective_gradient(problem: MatrixProblem, image: Vector, tv_weight: NotNegative) -> Vector:
    """A subgradient in the image. The total variation is anisotropic."""
    field = problem.field(image.ravel())
    misfit = abs(field) ** 2 - problem.intensities
    gradient = 4 * problem.adjoint(misfit * field).real.reshape(image.shape)
    for pixels, slopes in ((image, gradient), (image.T, gradient.T)):
        rise = tv_weight * np.sign(pixels[1:] - pixels[:-1])
        slopes[1:] += rise
        slopes[:-1] -= rise
    return np.asarray(gradient)
