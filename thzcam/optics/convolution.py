"""A linear convolution with a kernel that is even in both axes, and so its own transpose."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

Field = NDArray[Any]
_MAX_SIDE_FOR_MATRICES = 80  # Up to here they beat the FFT.


class Convolution:
    def __init__(self, kernel: Field) -> None:
        """`kernel` holds the offsets from 0 to one less than the grid's sides."""
        self._kernel, self._small = kernel, max(kernel.shape) <= _MAX_SIDE_FOR_MATRICES

    def __call__(self, field: Field) -> Field:
        """Convolve (..., rows, cols), in the precision of `field`."""
        if self._small and field.dtype.char in "fF":
            return self._by_matrices(field)
        rows, cols = self._kernel.shape
        spectrum = self._spectra[np.result_type(field, np.complex64)]
        # One axis at a time, so that the padding is never transformed along its length.
        wide = np.zeros((*field.shape[:-2], *spectrum.shape), spectrum.dtype)
        wide[..., :rows, :cols] = field
        wide[..., :cols] = scipy.fft.fft(wide[..., :cols], axis=-2, overwrite_x=True)
        wide = scipy.fft.fft(wide, overwrite_x=True)
        wide *= spectrum
        wide = scipy.fft.ifft(wide, overwrite_x=True)[..., :cols]
        return np.asarray(scipy.fft.ifft(wide, axis=-2, overwrite_x=True)[..., :rows, :])

    @cached_property
    def _by_matrices(self) -> Callable[[Field], Field]:
        from thzcam.optics.mirror_products import MirrorProducts  # Only the solvers need Numba.

        return MirrorProducts(self._kernel)

    @cached_property
    def _spectra(self) -> dict[np.dtype[Any], Field]:
        shape = self._kernel.shape
        offsets = (
            np.minimum(np.minimum(np.arange(length), length - np.arange(length)), side)
            for side, length in zip(shape, padded(shape), strict=True)
        )
        spectrum = scipy.fft.fft2(np.pad(self._kernel, (0, 1))[np.ix_(*offsets)])
        return {np.dtype(kind): spectrum.astype(kind) for kind in "FD"}


def padded(shape: tuple[int, ...]) -> list[int]:
    """The sides of a circular convolution that nothing wraps around in."""
    return [scipy.fft.next_fast_len(2 * side - 1) for side in shape]
