"""Katkovnik's discrete diffraction transform: free-space propagation between two pixel grids."""

from functools import cache, lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics.convolution import Convolution, Field, padded

_MAX_ORDER, _MAX_NODES_2D = 1024, 16_384


@lru_cache(maxsize=32)
def propagator(
    shape: tuple[int, int], pixel_mm: float, wavelength_mm: float, distance_mm: float, model: str
) -> Convolution:
    return Convolution(kernel(shape, pixel_mm, wavelength_mm, distance_mm, model))


@lru_cache(maxsize=8)
def diffusion(shape: tuple[int, int], pixel_mm: float, length_mm: float) -> Convolution:
    """The blur of a mask by carriers that diffuse over `length_mm` in the wafer."""
    down, across = (2 * np.pi * np.fft.fftfreq(length, pixel_mm) for length in padded(shape))
    response = scipy.fft.ifft2(1 / (1 + length_mm**2 * (down[:, None] ** 2 + across**2)))
    return Convolution(response.real[: shape[0], : shape[1]])


def kernel(
    shape: tuple[int, int], pixel_mm: float, wavelength_mm: float, distance_mm: float, model: str
) -> NDArray[np.complex128]:
    """The impulse response from pixel to pixel, at offsets of 0 to shape - 1."""
    if distance_mm == 0:
        return np.pad([[1 + 0j]], [(0, side - 1) for side in shape])
    k, z = 2 * np.pi * pixel_mm / wavelength_mm, distance_mm / pixel_mm  # In pixels from here on.
    (y, down), (x, across) = (_quadrature(side, k, z, model) for side in shape)
    if model == "fresnel":
        chirps = (w @ np.exp(0.5j * k * s**2 / z) for s, w in ((y, down), (x, across)))
        return np.asarray(k * np.exp(1j * k * z) / (2j * np.pi * z) * np.outer(*chirps))
    integrated = []
    for strip in np.array_split(y, 1 + len(y) * len(x) // 2**20):
        r = np.sqrt(strip[:, None] ** 2 + x**2 + z**2)
        response = z / (2 * np.pi * r**2) * (1 / r - 1j * k) * np.exp(1j * k * r)
        integrated.append(response.real @ across.T + 1j * (response.imag @ across.T))
    return np.asarray(down @ np.concatenate(integrated))


def _quadrature(side: int, k: float, z: float, model: str) -> tuple[Field, Field]:
    """Nodes on [0, side], and weights (side, nodes) for a triangle around each offset."""
    far_edge = np.arange(1, side + 1)
    radians_per_pixel = k * far_edge / (z if model == "fresnel" else np.hypot(far_edge, z))
    # Enough nodes for the phase across a pixel, and for the peak of width z at the origin.
    needed = 3.5 + 0.45 * radians_per_pixel + 5 / np.sqrt(z + (far_edge - 1) ** 2 * 25)
    orders = np.where(needed < 16, np.ceil(needed), 8 * np.ceil(needed / 8))
    if orders.max() > _MAX_ORDER or (model != "fresnel" and orders.sum() > _MAX_NODES_2D):
        raise InputError(
            "The diffraction pattern is too fine for this grid to model. Check that the "
            "wavelength is in mm. If the mask lies on the sample, or a lens images it there, "
            "set standoff_mm to 0. For a lens in front of the detector, set detector_mm to inf."
        )
    rules = [_gauss_legendre(int(order)) for order in orders]
    nodes = np.concatenate([pixel + (rule[0] + 1) / 2 for pixel, rule in enumerate(rules)])
    triangles = np.maximum(0, 1 - abs(nodes - np.arange(side)[:, None]))
    triangles[0] *= 2  # The response is even, so this stands for the half left of the origin.
    return nodes, triangles * np.concatenate([rule[1] / 2 for rule in rules])


_gauss_legendre = cache(np.polynomial.legendre.leggauss)
