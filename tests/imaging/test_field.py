"""A receiver that gives both quadratures of the field."""

from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli, hadamard


@pytest.fixture
def field_run(measure, optics):
    def run(scene, masks=None, spoil=1.0, detection="field"):
        truth, bench = measure(scene, 1)[1], replace(optics, detection="field", gain=None)
        masks = bernoulli(optics.shape, 300) if masks is None else masks
        fields = bench.predict(masks, truth) * spoil * (-0.4 + 0.7j)
        noise = np.random.default_rng(0).normal(size=(len(masks), 2)) @ [1, 1j]
        fields += noise * abs(fields).mean() / 1000
        bench = replace(bench, detection=detection)
        return thzcam.Run(masks, fields.real, bench, quadratures=fields.imag), truth

    return run


def steps_mm(result):
    return result.thickness_mm[8:20, 4:24].reshape(12, 5, 4)[:, :, 1:3].mean(axis=(0, 2))


@pytest.mark.parametrize("signed", [False, True])
def test_one_standoff_gives_a_plastics_thickness(field_run, signed):
    run, _ = field_run("wedge", 2 * hadamard((28, 28), 300) - 1 if signed else None)
    result = thzcam.reconstruct(run, refractive_index=1.53)
    np.testing.assert_allclose(steps_mm(result), [0.1, 0.2, 0.3, 0.4, 0.5], atol=0.03)
    assert (result.readings_used, result.warnings) == (300, [])


def test_a_stencil_stays_real_and_a_drifting_phase_is_removed(field_run, ssim):
    run, truth = field_run("stencil", spoil=np.exp(1j * np.radians(np.linspace(0, 15, 300))))
    result = thzcam.reconstruct(run)
    assert result.phase is None
    assert ssim(result, truth) > 0.96
    assert "phase-drift" in [note.kind for note in result.corrections]


def test_a_field_under_another_setting_is_named(field_run):
    (warning,) = thzcam.reconstruct(field_run("stencil", detection="coherent")[0], "tv").warnings
    assert warning.kind == "both-quadratures"


def test_a_field_needs_its_second_quadrature(field_run):
    run, _ = field_run("stencil")
    with pytest.raises(thzcam.InputError, match="no Y"):
        thzcam.reconstruct(thzcam.Run(run.masks, run.intensities, run.optics))
