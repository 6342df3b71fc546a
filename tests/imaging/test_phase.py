import numpy as np
import pytest

import thzcam


@pytest.fixture
def pair(measure):
    def runs(scene, count=400, **changes):
        both = [
            measure(scene, count, seed=i, standoff_mm=z, detector_mm=185 - z, **changes)
            for i, z in enumerate((10, 14))
        ]
        return [run for run, _ in both]

    return runs


@pytest.mark.parametrize(
    "bench", [{}, {"drift": 0.05, "lag": 0.15, "spike_rate": 0.02}, {"gain": None}], ids=str
)
def test_a_step_wedge_is_measured_to_thirty_microns(pair, bench):
    result = thzcam.reconstruct(pair("wedge", **bench), scene="complex", refractive_index=1.53)
    steps_mm = result.thickness_mm[8:20, 4:24].reshape(12, 5, 4)[:, :, 1:3].mean(axis=(0, 2))
    np.testing.assert_allclose(steps_mm, [0.1, 0.2, 0.3, 0.4, 0.5], atol=0.03)
    assert abs(result.thickness_mm[:3]).mean() < 0.01
    assert result.thickness_uncertainty_mm.shape == result.uncertainty.shape == (28, 28)
    assert result.warnings == []


@pytest.mark.parametrize("method", ["deepinit-pnp", "tv"])
def test_plastic_is_recognised_and_its_void_shows(pair, method):
    result = thzcam.reconstruct(pair("void"), method, refractive_index=1.53)
    sheet_mm, void_mm = (
        result.thickness_mm[16:21, 7:12].mean(),
        result.thickness_mm[11:13, 16:18].mean(),
    )
    assert sheet_mm - void_mm == pytest.approx(0.2, abs=0.07)
    assert "phase" in [note.kind for note in result.corrections]


def test_a_delay_of_more_than_half_a_wave_is_unwrapped(pair):
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 84)] * 2))
    runs = pair(np.exp(4.5j * (1 - (radius / 0.8) ** 2).clip(min=0)))
    assert thzcam.reconstruct(runs, scene="complex").phase[13:15, 13:15].mean() == pytest.approx(
        4.5, abs=0.4
    )


def test_data_that_cannot_give_the_phase_say_so(pair, measure):
    assert (
        thzcam.reconstruct(pair("void", 20), scene="complex").warnings[0].kind
        == "phase-undetermined"
    )
    with pytest.raises(thzcam.Error, match="cannot determine the phase"):
        thzcam.reconstruct(measure(count=5, detection="bucket")[0], scene="complex")


def test_one_command_measures_at_two_standoffs_and_gives_the_thickness(cli, tmp_path):
    command = "acquire sim:wedge -o wedge.h5 --phase --image result.h5 --refractive-index 1.53"
    assert cli(*command.split())[0] == 0
    result = thzcam.load_result(tmp_path / "result.h5")
    assert len(result.run_uuids) == 2
    assert result.thickness_mm[8:20, 21:23].mean() == pytest.approx(0.5, abs=0.03)
