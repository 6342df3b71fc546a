"""What the spectral method achieves on large complex Gaussian matrices (Monardo and Chi).

Readings are scaled to a mean of 1 without noise. `noise` is the true noise: "none", "poisson", or
"gaussian" of `variance`. `postulated` is what the preprocessing was made for: None for the true
noise, a number for Gaussian noise of that variance, or the name of a noise. It may also be
"truncation" for the classical method, or "identity" for no preprocessing.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from thzcam.errors import require_choice
from thzcam.retrieval.published.problem import checked_vector
from thzcam.retrieval.spectral.preprocessing import NOISE_MODELS, PREPROCESSINGS, Values, preprocess
from thzcam.retrieval.spectral.theory import Theory
from thzcam.validation import NotNegative, valid

__all__ = ["preprocessing", "sampling_threshold", "similarity"]
_Variance = Annotated[NotNegative, Field(le=1e6)]  # As far as the theory's table reaches.


def sampling_threshold(
    noise: str = "gaussian", variance: float = 1.0, postulated: float | str | None = None
) -> float:
    """The number of readings per unknown below which the estimate knows nothing of the signal."""
    theory = _theory(noise, variance, postulated)
    return theory.threshold() if theory else math.inf


def similarity(
    ratio: float,
    noise: str = "gaussian",
    variance: float = 1.0,
    postulated: float | str | None = None,
) -> float:
    """The cos² of the angle between estimate and signal, from `ratio` readings per unknown."""
    ratio = valid("ratio", ratio, NotNegative)
    theory = _theory(noise, variance, postulated)
    return theory.similarity(ratio) if theory else 0.0


def preprocessing(readings: ArrayLike, noise: str = "gaussian", variance: float = 1.0) -> Values:
    """The best weight T of each reading under that noise, down to -32 (Gaussian: -1000)."""
    values = checked_vector("readings", np.ravel(readings), np.size(readings), real=True)
    weights = preprocess(values, *_model("noise", noise, variance, NOISE_MODELS), mean=1.0)
    return weights.reshape(np.shape(readings))


def _theory(noise: str, variance: float, postulated: float | str | None) -> Theory | None:
    """None without preprocessing: as n grows, the brightest readings alone set the estimate."""
    assumed = true = _model("noise", noise, variance, NOISE_MODELS)
    if isinstance(postulated, str):
        assumed = _model("postulated noise", postulated, variance, PREPROCESSINGS)
    elif postulated is not None:
        assumed = _model("postulated noise", "gaussian", postulated, PREPROCESSINGS)
    return None if assumed[0] == "identity" else Theory.of(*true, *assumed)


def _model(
    what: str, name: str, variance: float, known: tuple[str, ...]
) -> tuple[str, float | None]:
    require_choice(what, name, (*known, "none"))
    if name != "gaussian":
        return "noiseless" if name == "none" else name, None
    return name, valid(f"The variance of the {what}", variance, _Variance)
