import numpy as np
import pytest

import thzcam
from thzcam.storage.traces import even_spans, settled_means, triggered_spans

READINGS = np.random.default_rng(0).uniform(1, 2, 12)


def test_the_unsettled_samples_are_left_out():
    trace = np.repeat(READINGS, 10).reshape(12, 10)
    trace[:, :5] = 99
    spans = even_spans(120, 12, 10)
    np.testing.assert_allclose(settled_means(trace.ravel(), spans), READINGS)
    np.testing.assert_allclose(settled_means(trace.ravel(), spans, 0), (READINGS + 99) / 2)


def test_channels_and_complex_samples_are_cut_alike():
    both = np.c_[READINGS, 1j * READINGS]
    np.testing.assert_allclose(settled_means(both.repeat(3, 0), even_spans(36, 12, 3)), both)


def test_one_sample_for_each_mask_is_kept():
    assert settled_means(READINGS, even_spans(12, 12, 1)).tolist() == READINGS.tolist()


@pytest.mark.parametrize(("before", "after"), [(0, 0), (33, 0), (0, 50), (7, 3)])
@pytest.mark.parametrize("edge", ["rising", "falling", "high", "low"])
def test_a_noisy_trigger_marks_masks_of_uneven_length(edge, before, after):
    rng = np.random.default_rng(1)
    lengths = np.r_[rng.integers(18, 24, 11), 24]
    phase = np.concatenate([np.arange(length) for length in lengths])
    pulse = phase < (15 if edge in ("high", "low") else 2)
    trace = np.repeat(READINGS, lengths) * (phase > 3) * (pulse | (edge in ("rising", "falling")))
    trace, pulse = np.pad(trace, (before, after)), np.pad(pulse, (before, after))
    trigger = 3.3 * (pulse ^ (edge in ("falling", "low"))) + rng.normal(0, 0.2, len(pulse))
    np.testing.assert_allclose(settled_means(trace, triggered_spans(trigger, 12, edge)), READINGS)


@pytest.mark.parametrize("pulses", [0, 1, 11, 13])
def test_a_lost_or_spare_pulse_is_refused(pulses):
    trigger = np.r_[0, np.tile([1, 0, 0, 0], pulses), 0]
    with pytest.raises(thzcam.InputError, match=f"12 masks but the trigger marks {pulses}"):
        triggered_spans(trigger, 12)


def test_a_trace_of_another_length_is_refused():
    with pytest.raises(thzcam.InputError, match="need 120 samples, but the trace has 125"):
        even_spans(125, 12, 10)
