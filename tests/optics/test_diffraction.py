import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import dblquad
from scipy.signal import convolve2d

import thzcam
from thzcam.optics.diffraction import kernel, propagator

PIXEL_MM, WAVELENGTH_MM = 0.5, 0.856
K = 2 * np.pi / WAVELENGTH_MM
MODELS = ["rayleigh-sommerfeld", "fresnel"]


def response(model, x, y, z):
    if model == "fresnel":
        return np.exp(1j * K * (z + (x**2 + y**2) / (2 * z))) / (1j * WAVELENGTH_MM * z)
    r = np.sqrt(x**2 + y**2 + z**2)
    return z / (2 * np.pi * r**2) * (1 / r - 1j * K) * np.exp(1j * K * r)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("z", "p", "q"), [(10.0, 3, 5), (1.25, 0, 2), (0.3, 0, 0)])
def test_kernel_is_the_response_averaged_over_both_pixels(model, z, p, q):
    def integrand(s, t):
        height = (1 - abs(s)) * (1 - abs(t))
        return PIXEL_MM**2 * height * response(model, (p + s) * PIXEL_MM, (q + t) * PIXEL_MM, z)

    real, imag = (
        dblquad(lambda s, t, part=part: part(integrand(s, t)), -1, 1, -1, 1)[0]
        for part in (np.real, np.imag)
    )
    found = kernel((4, 6), PIXEL_MM, WAVELENGTH_MM, z, model)[p, q]
    assert found == pytest.approx(real + 1j * imag, rel=1e-4)


@pytest.mark.parametrize(("dtype", "within"), [(np.complex128, 1e-12), (np.complex64, 1e-5)])
@pytest.mark.parametrize("shape", [(1, 5), (7, 12), (8, 3), (9, 90)])
def test_propagation_is_a_linear_convolution(shape, dtype, within):
    field = np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]
    quadrant = kernel(shape, PIXEL_MM, WAVELENGTH_MM, 6.0, MODELS[0])
    whole = quadrant[np.ix_(*(abs(np.arange(1 - side, side)) for side in shape))]
    found = propagator(shape, PIXEL_MM, WAVELENGTH_MM, 6.0, MODELS[0])(field.astype(dtype))
    assert found.dtype == dtype
    np.testing.assert_allclose(found, convolve2d(whole, field, "valid"), atol=within)


@pytest.mark.parametrize("model", MODELS)
def test_a_gaussian_beam_spreads_as_theory_says(model):
    waist_mm, z = 3.0, 20.0
    r = np.hypot(*np.meshgrid(*[(np.arange(65) - 32) * PIXEL_MM] * 2))
    found = propagator((65, 65), PIXEL_MM, WAVELENGTH_MM, z, model)(np.exp(-((r / waist_mm) ** 2)))
    spread = 1 + 1j * z * WAVELENGTH_MM / (np.pi * waist_mm**2)
    theory = np.exp(1j * K * z - r**2 / (waist_mm**2 * spread)) / spread
    assert abs(found - theory).max() < 0.015


@given(st.floats(0.05, 100), st.integers(1, 12), st.integers(1, 12))
def test_propagation_never_adds_power(z, rows, cols):
    field = np.random.default_rng(rows).normal(size=(rows, cols))
    after = propagator((rows, cols), PIXEL_MM, WAVELENGTH_MM, z, MODELS[0])(field)
    assert np.linalg.norm(after) <= np.linalg.norm(field)


def test_a_pattern_too_fine_to_integrate_is_refused_with_the_remedy():
    with pytest.raises(thzcam.Error, match="wavelength is in mm"):
        kernel((28, 28), PIXEL_MM, 0.000856, 10.0, MODELS[0])
