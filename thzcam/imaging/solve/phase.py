"""A complex scene as a loss and a delay, measured from the open background."""

import numpy as np

from thzcam.retrieval.operators import Array


def rim(image: Array) -> Array:
    """The outermost pixels, where a sample usually leaves the beam open."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def open_level(scene: Array) -> float:
    return float(np.quantile(abs(scene), 0.8)) or 1.0


def loss_and_delay(scene: Array) -> tuple[Array, Array]:
    """1 - amplitude, and the unwrapped phase above that of the least delayed area."""
    from skimage.restoration import unwrap_phase

    lit = abs(scene) > 0.3 * open_level(scene)  # Elsewhere the phase is noise.
    wrapped = np.where(lit, np.angle(scene * scene.sum().conj()), 0)
    delay = (
        unwrap_phase(wrapped, rng=0)
        if min(scene.shape) > 1
        else np.unwrap(wrapped.ravel()).reshape(scene.shape)
    )
    least = np.quantile(delay[lit], 0.15) if lit.any() else 0.0
    return 1 - abs(scene), np.where(lit, delay - least, 0).astype(np.float32)


def from_background(phase: Array, amplitude: Array) -> Array:
    """The phase, with 0 at the rim if that is open, or else at the least delayed open area."""
    lit = amplitude > 0.5 * amplitude.max()
    if rim(lit).mean() > 0.5:
        return np.asarray(phase - np.median(rim(phase)[rim(lit)]))
    return np.asarray(phase - np.quantile(phase[lit], 0.1)) if lit.any() else phase
