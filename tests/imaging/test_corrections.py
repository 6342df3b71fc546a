import numpy as np
import pytest

import thzcam


def notes_of(result):
    return {note.kind: note for note in result.corrections}


@pytest.mark.parametrize("masks", ["bernoulli", "smooth"])
@pytest.mark.parametrize(
    ("fault", "kind", "size"),
    [
        ({"drift": 0.12}, "drift", " 1"),
        ({"lag": 0.3}, "lag", "30 %"),
        ({"spike_rate": 0.05}, "spikes", ""),
    ],
    ids=str,
)
def test_a_fault_is_removed_and_named(measure, ssim, fault, kind, size, masks):
    run, truth = measure(masks=masks, **fault)
    raw = run.intensities.copy()
    result = thzcam.reconstruct(run)
    assert ssim(result, truth) > max(0.97, ssim(thzcam.reconstruct(run, correct=False), truth))
    assert list(notes_of(result)) == [kind]
    assert size in result.corrections[0]
    assert result.warnings == []
    np.testing.assert_array_equal(run.intensities, raw)


@pytest.mark.parametrize("snr", [50, 3000])
@pytest.mark.parametrize("references", [True, False])
def test_all_faults_at_once_cost_little_at_any_noise(measure, ssim, snr, references):
    clean, truth = measure("phantom", snr=snr)
    run, _ = measure(
        "phantom", snr=snr, drift=-0.06, lag=0.2, spike_rate=0.02, gain=None, truth={"gain": -1e-6}
    )
    result = thzcam.reconstruct(run if references else run[run.roles == thzcam.Role.CODING])
    fitted = result.image * np.vdot(result.image, truth) / np.vdot(result.image, result.image)
    assert np.std(fitted - truth) < 1.5 * np.std(thzcam.reconstruct(clean).image - truth)


@pytest.mark.parametrize("index", [0, 1, 102, 103])
def test_a_spike_on_a_reference_does_no_harm(measure, ssim, index):
    run, truth = measure(lag=0.15)
    readings = run.intensities.copy()
    readings[index] += 0.5 * readings[0]
    assert ssim(thzcam.reconstruct(thzcam.Run(run.masks, readings, run.optics)), truth) > 0.97


def test_a_step_where_the_run_was_resumed_is_allowed_for(measure, ssim):
    run, truth = measure()
    later = np.arange(len(run)) >= 250
    resumed = thzcam.Run(
        run.masks, run.intensities * (1 - 0.08 * later), run.optics, segments=later
    )
    result = thzcam.reconstruct(resumed)
    assert ssim(result, truth) > 0.98
    assert "step" in notes_of(result)["drift"]


def test_an_offset_is_taken_from_the_references(measure, ssim):
    run, truth = measure(truth={"offset": 2000.0})
    result = thzcam.reconstruct(run)
    assert ssim(result, truth) > 0.97
    assert list(notes_of(result)) == ["offset"]
    assert result.warnings == []


@pytest.mark.parametrize("true_mm", [7.5, 11.0])
def test_a_wrong_standoff_is_refocused_unless_it_is_set_by_hand(measure, ssim, true_mm):
    run, truth = measure(truth={"standoff_mm": true_mm})
    result = thzcam.reconstruct(run)
    assert result.optics.standoff_mm == pytest.approx(true_mm, abs=0.25)
    assert ssim(result, truth) > 0.95
    assert "standoff" in notes_of(result)
    assert thzcam.reconstruct(run, "tv", standoff_mm=10.0).optics.standoff_mm == 10.0


@pytest.mark.parametrize("masks", ["bernoulli", "smooth", "hadamard"])
@pytest.mark.parametrize("count", [60, 200])
def test_a_run_in_focus_is_left_there(measure, masks, count):
    for scene in ("stencil", "star", "phantom"):
        assert thzcam.reconstruct(measure(scene, count, masks)[0], "tv").optics.standoff_mm == 10


def test_three_standoffs_cancel_the_echo(measure, ssim):
    places = (10 + step * 0.856 / 6 for step in (-1, 0, 1))
    measured = [measure(standoff_mm=z, detector_mm=185 - z, truth={"echo": 0.5}) for z in places]
    runs, truth = [run for run, _ in measured], measured[0][1]
    result = thzcam.reconstruct(runs)
    assert ssim(result, truth) > max(
        0.95, ssim(thzcam.reconstruct(runs[1], correct=False), truth) + 0.05
    )
    assert "echo" in notes_of(result)
    assert result.warnings == []


def test_an_entered_echo_is_allowed_for(measure, ssim):
    run, truth = measure(echo=0.24 + 0.18j)
    assert ssim(thzcam.reconstruct(run), truth) > 0.97
