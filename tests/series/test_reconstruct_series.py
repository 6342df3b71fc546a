from dataclasses import replace

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import thzcam
from thzcam_sim.motion import pose

PLATE = np.pad(np.ones((12, 12)), 2)
PATCH = np.pad(np.ones((4, 4), bool), ((4, 8), (7, 5)))


def kinds(notes):
    return {note.kind for note in notes}


def likeness(series, bench, every):
    truths = (bench.truth(every * (k + 0.5)) for k in range(len(series)))
    pairs = zip(truths, series.images, strict=True)
    return np.mean([structural_similarity(*pair, data_range=1) for pair in pairs])


def path_errors(series, bench, every):
    """Of the turn in degrees, and of the place in mm. The first frame is the origin."""
    poses = [pose(bench.settings, bench.optics, every * (k + 0.5)) for k in range(len(series))]
    middles, turns = map(np.array, zip(*poses, strict=True))
    places = middles - middles[0] * np.exp(-1j * (turns - turns[0]))
    return (
        abs(series.turns_deg - np.degrees(turns - turns[0])).max(),
        abs(series.shifts_mm @ [1j, 1] - places).max(),
    )


def test_a_swinging_part_is_sharp_and_its_path_is_found(swinging):
    _, bench, series = swinging
    assert likeness(series, bench, 50) > 0.93
    turn_deg, place_mm = path_errors(series, bench, 50)
    assert turn_deg < 4
    assert place_mm < 0.3
    assert series.times_s == pytest.approx(0.245 + 0.5 * np.arange(12))
    assert series.corrections == series.warnings == []


def test_pieces_on_other_cores_join_into_one_path_and_one_scale(record, swinging):
    optics = replace(swinging[0].optics, gain=None)
    run, bench = record(1600, optics=optics, turn_deg_per_reading=0.05)
    progress = []
    series = thzcam.reconstruct_series(
        [run[:700], run[700:]], every=50, jobs=2, on_progress=lambda *step: progress.append(step)
    )
    assert progress == [(0, 32), (16, 32), (32, 32)]
    assert series[0].relative
    assert likeness(series, bench, 50) > 0.93
    assert path_errors(series, bench, 50)[0] < 5


def test_a_sudden_change_has_its_true_time_and_size(record):
    run, _ = record(600, PLATE, PLATE - 0.6 * PATCH)
    series = thzcam.reconstruct_series(run, every=50)
    curve, truth = series.measure(PATCH), np.repeat([1, 0.4], 6)
    assert curve.mean == pytest.approx(truth, abs=0.04)
    assert np.all(abs(curve.mean - truth) < 4 * curve.error)
    assert not series.moves
    assert series.corrections == []


def test_a_still_scene_gets_the_image_of_all_its_readings(record):
    run, _ = record(300)
    series = thzcam.reconstruct_series(run, every=30)
    assert len(series) == 10
    assert series.images[3] == pytest.approx(thzcam.reconstruct(run).image)


def test_faults_are_corrected_once_while_the_sample_moves(record):
    run, bench = record(600, swing_deg=15.0, drift=0.15, lag=0.2, spike_rate=0.01)
    series = thzcam.reconstruct_series(run, every=50)
    assert sorted(note.kind for note in series.corrections) == ["drift", "lag", "spikes"]
    assert series.source_levels[-1] / series.source_levels[0] == pytest.approx(1.13, abs=0.04)
    assert likeness(series, bench, 50) > 0.9


def test_a_sample_that_darkens_as_a_whole_is_not_taken_for_drift(record):
    run, _ = record(300, *(level * PLATE for level in np.linspace(0.7, 0.6, 6)))
    series = thzcam.reconstruct_series(run, every=50)
    assert series.measure(PLATE > 0).mean[[0, -1]] == pytest.approx([0.7, 0.6], abs=0.025)
    assert "drift" not in kinds(series.corrections)


def test_frames_that_cannot_be_followed_are_not_shown_without_a_warning(record):
    scenes = np.random.default_rng(0).random((12, 4, 4)) > 0.5
    series = thzcam.reconstruct_series(record(150, *(1.0 * scenes))[0], every=50)
    assert all(frame.warnings for frame in series)


def test_a_stop_ends_it(swinging):
    control = thzcam.Control()
    with pytest.raises(thzcam.StoppedError):
        thzcam.reconstruct_series(swinging[0], stop=control, on_progress=lambda *_: control.stop())


@pytest.mark.parametrize(
    ("options", "named"),
    [({"every": 0}, "every"), ({"every": 601}, "600 readings"), ({"scene": "odd"}, "scene")],
)
def test_bad_options_are_named(swinging, options, named):
    with pytest.raises(thzcam.InputError, match=named):
        thzcam.reconstruct_series(swinging[0], **options)


def test_runs_on_other_grids_are_refused(swinging, record, optics):
    with pytest.raises(thzcam.InputError, match="shape"):
        thzcam.reconstruct_series([swinging[0], record(20, optics=optics)[0]])


def test_the_live_image_keeps_up_with_a_swinging_part(swinging):
    (run, bench, _), imager, scores = swinging, thzcam.MovingImager(), []
    assert imager.update(run[:3]) is None
    for count in range(40, 601, 40):
        image, truth = imager.update(run[:count]).image, bench.truth(count - min(imager.frames))
        scores.append(structural_similarity(truth, image, data_range=1))
    assert np.mean(scores[5:]) > 0.9


def test_a_faint_change_over_a_wide_area_is_not_taken_for_drift(record):
    run, bench = record(1200, scene="leaf", drying_readings=3000.0)
    series = thzcam.reconstruct_series(run, every=200)
    leaf = bench.truth(0) < 0.6
    truth = [bench.truth(200 * k + 100)[leaf].mean() for k in range(6)]
    assert np.ptp(series.measure(leaf).mean) == pytest.approx(np.ptp(truth), rel=0.25)
    assert "drift" not in kinds(series.corrections)


def test_frames_of_very_different_brightness_keep_their_levels(record):
    runs = [record(150, level * PLATE, seed=k)[0] for k, level in enumerate((0.8, 0.6, 0.4))]
    series = thzcam.reconstruct_series(runs)
    assert series.measure(PATCH).mean == pytest.approx([0.8, 0.6, 0.4], abs=0.03)
