import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.readings.lockin_phase import signal_of

OPTICS = thzcam.Optics((1, 2), 0.5, 0.856, 10.0, 175.0)


def run_of(signal, **columns):
    masks = np.tile([[[0, 1]]], (len(signal), 1, 1))
    return thzcam.Run(masks, signal.real, OPTICS, quadratures=signal.imag, **columns)


@given(st.floats(-360, 360), st.floats(1e-12, 1e3))
def test_signal_is_the_same_at_any_phase_but_for_its_sign(phase_deg, scale):
    signal = scale * np.linspace(-0.1, 1, 20)
    projected, _ = signal_of(run_of(signal * np.exp(1j * np.radians(phase_deg))))
    np.testing.assert_allclose(projected * np.sign(projected[-1]), signal, atol=1e-9 * scale)


def test_neither_a_spike_nor_an_overload_steers_the_phase():
    signal = np.r_[np.ones(100) * np.exp(0.5j), 1e3j, 1e9j]
    projected, phase_deg = signal_of(run_of(signal, status=[1] * 101 + [3]))
    assert np.radians(phase_deg) == pytest.approx(0.5, abs=0.01)
    assert np.isnan(projected[-1])


def test_lone_channel_is_taken_as_it_is():
    projected, phase_deg = signal_of(thzcam.Run([[[0, 1]]], [-2.0], OPTICS))
    assert (projected.tolist(), phase_deg) == ([-2], None)
