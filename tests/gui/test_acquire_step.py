from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from skimage.metrics import structural_similarity

import thzcam
from thzcam.control import Control
from thzcam.storage.run import Ending
from thzcam.workflows.monitor import pattern_mask
from thzcam.workflows.scan import scan
from thzcam_sim.devices import virtual_bench_of
from thzcam_sim.emulators import serve


def truth_of(bench):
    with thzcam.Camera.open(bench) as camera:
        return virtual_bench_of(camera).truth()


def start(operator, count, mode="One run"):
    page = operator.window.acquire
    operator.choose(page.form.mode, mode)
    operator.type(page.form.count, count)
    operator.click(page.start_button)
    return page


def test_previews_show_what_is_saved_and_end_as_good_as_offline(operator):
    bench = operator.bench_file("star", mask_time_ms=10.0)
    page, previews = operator.launch(bench).acquire, []

    def note(preview):
        previews.append((preview.result.readings_used, thzcam.load(operator.runs()[0]).taken.sum()))

    operator.processes.live.submit(Path.cwd)[0].result()  # The solver has loaded.
    page.live.image.previewed.connect(note)
    operator.type(page.form.sample, "Star")
    operator.qtbot.keyClicks(page.form.notes, "Brass")
    start(operator, 200)
    live = operator.final_image()

    assert previews
    assert all(shown <= saved for shown, saved in previews)
    run = thzcam.load(operator.folder / "run-0001-Star.h5")
    assert (run.complete, run.info.sample, run.info.notes) == (True, "Star", "Brass")
    assert page.watch.count.text() == "206 of 206 saved"
    live_ssim, offline_ssim = (
        structural_similarity(result.image, truth_of(bench), data_range=1)
        for result in (live, thzcam.reconstruct(run))
    )
    assert live_ssim > max(0.8, offline_ssim - 0.03)


def test_pause_stop_and_resume_lose_nothing(operator, qtbot):
    window = operator.launch(operator.bench_file(mask_time_ms=10.0))
    page = start(operator, 200)
    operator.wait_for_readings(3)
    operator.click(page.pause)
    operator.wait(lambda: page.pause.text() == "Continue")
    qtbot.wait(300)
    held = thzcam.load(path := operator.runs()[0]).taken.sum()
    qtbot.wait(200)
    assert thzcam.load(path).taken.sum() == held

    qtbot.keyClick(window, Qt.Key.Key_Escape)
    operator.wait_until_idle()
    stopped = thzcam.load(path)
    assert (stopped.ending, stopped.taken.sum()) == (Ending.STOPPED, held)

    operator.click(operator.turn_to("Align").stage.forth)
    operator.wait_until_idle()
    operator.will_pick(path)
    operator.click(operator.turn_to("Acquire").resume_button)
    operator.wait_until_idle()
    assert "The stage is at 10.500 mm" in operator.error()
    assert "--" not in operator.error()
    operator.click(window.banner.remedy)
    operator.wait_until_idle()
    resumed = thzcam.load(path)
    assert resumed.complete
    np.testing.assert_array_equal(resumed.intensities[:held], stopped.intensities[:held])


def test_queue_takes_what_was_not_removed_and_waits_for_a_new_sample(operator):
    page = operator.launch(operator.bench_file()).acquire
    operator.type(page.form.count, 40)
    for sample in ("one", "two"):
        operator.type(page.form.sample, sample)
        operator.click(page.enqueue)
    operator.choose(page.form.mode, "Several stand-offs")
    operator.type(page.form.standoffs, "9,5; 12")
    operator.type(page.form.sample, "three")
    operator.click(page.enqueue)
    operator.wait(lambda: page.start_button.text() == "Start queue (3)")
    page.queue.table.selectRow(1)
    operator.click(page.queue.remove)
    operator.click(page.start_button)
    operator.wait(operator.error)
    assert "Put in “three”" in operator.error()
    assert [row[1] for row in page.queue.table.texts()] == ["finished", "waiting"]
    operator.click(operator.window.banner.remedy)
    operator.wait_until_idle()

    runs = [thzcam.load(path) for path in operator.runs()]
    taken = [(run.info.sample, run.optics.standoff_mm) for run in runs]
    assert taken == [("one", 10), ("three", 9.5), ("three", 12)]
    assert [row[1] for row in page.queue.table.texts()] == ["finished"] * 2


def test_one_action_gives_amplitude_phase_and_thickness(operator, qtbot):
    window = operator.launch()
    live = window.acquire.live
    operator.choose(window.acquire.form.scene, "wedge")
    operator.type(window.acquire.form.index, "1,53")
    qtbot.keyClick(window, Qt.Key.Key_F5, Qt.KeyboardModifier.ShiftModifier)
    result = operator.final_image()
    assert [thzcam.load(path).optics.standoff_mm for path in operator.runs()] == [10, 14]
    assert len(result.run_uuids) == 2
    assert thzcam.load(operator.runs()[0]).info.refractive_index == 1.53
    np.testing.assert_array_equal(live.maps.left.image.image, result.thickness_mm)
    np.testing.assert_array_equal(live.maps.right.image.image, result.image)
    steps_mm = live.profile.curve.yData[6:23:4]
    assert steps_mm == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5], abs=0.06)
    assert live.verdict.headline.text() == f"± {result.rms_uncertainty_of('thickness_mm'):.3f} mm"

    operator.choose(live.maps.first, "Phase (rad)")
    assert live.verdict.headline.text() == f"± {result.rms_uncertainty_of('phase'):.3f} rad"


def test_method_switches_while_a_continuous_series_goes_on(operator):
    window = operator.launch(operator.bench_file("moving", mask_time_ms=1.0))
    page = start(operator, 150, "Continuous")
    maps = page.live.maps
    operator.wait(lambda: maps.result and len(operator.runs()) > 1)
    operator.choose(page.live.method, "deepinit")
    operator.wait(lambda: maps.result and maps.result.method == "deepinit")
    assert window.station.activity
    assert maps.result.readings_used <= 150
    operator.click(window.header.stop)
    operator.wait_until_idle()

    runs = [thzcam.load(path) for path in operator.runs()]
    assert [run.info.series_index for run in runs] == list(range(len(runs)))
    assert len({run.info.series for run in runs}) == 1


def test_stops_by_itself_when_more_masks_do_not_help(operator):
    page = operator.launch(operator.bench_file("letter-f", (12, 12), mask_time_ms=3.0)).acquire
    page.form.stop_early.setChecked(True)
    start(operator, 20_000)
    operator.wait_until_idle()
    assert page.queue.table.texts()[0][1] == "good enough"
    run = thzcam.load(operator.runs()[0])
    assert run.ending == Ending.GOOD_ENOUGH
    assert run.taken.sum() < 20_000


def test_stop_reaches_a_simulator_at_full_speed(operator):
    window = operator.launch(operator.bench_file())
    page = start(operator, 100, "Continuous")
    operator.wait_for_readings(1)
    operator.click(window.header.stop)
    operator.wait_until_idle()
    assert page.queue.table.texts()[0][1] == "stopped"
    *earlier, last = map(thzcam.load, operator.runs())
    assert all(run.complete for run in earlier)
    assert last.complete or last.ending == Ending.STOPPED  # The stop may fall between two files.


def test_closing_during_a_run_asks_and_leaves_a_resumable_file(operator):
    bench = operator.bench_file(mask_time_ms=20.0)
    window = operator.launch(bench)
    start(operator, 3000)
    operator.wait_for_readings(3)
    operator.will_answer(False)
    assert not window.close()
    assert len(operator.questions) == 1
    assert not window.station.stopping

    operator.leave()
    with thzcam.Camera.open(operator.bench_file(mask_time_ms=0.0)) as camera:
        assert camera.resume(operator.runs()[0], accept_changes=True).complete


def test_a_killed_bench_process_is_reported_and_the_run_goes_on(operator):
    window = operator.launch(operator.bench_file(mask_time_ms=10.0))
    start(operator, 150)
    operator.wait_for_readings(3)
    operator.click(window.acquire.pause)
    operator.processes.bench.process.kill()
    operator.wait_until_idle()
    assert "readings taken so far are saved" in operator.error()

    operator.click(window.banner.remedy)
    operator.wait(lambda: window.station.ready and thzcam.load(operator.runs()[0]).complete)


def test_letter_f_is_the_same_way_up_in_mask_view_file_and_export(operator):
    bench = operator.bench_file("letter-f", shape := (24, 40))
    operator.launch(bench)
    truth = truth_of(bench)
    page = start(operator, 400)
    result = operator.final_image()
    operator.will_pick(exported := operator.home / "f.npy")
    operator.click(page.export)
    operator.wait(exported.exists)

    view = page.live.maps.left
    area = view.view.mapFromScene(view.image.sceneBoundingRect()).boundingRect()
    assert area.width() / area.height() == pytest.approx(40 / 24, rel=0.03)
    from_file = thzcam.reconstruct(thzcam.load(operator.runs()[0]), "tv").image
    for image in (operator.sees(view.view, area, shape), from_file, np.load(exported)):
        assert np.mean((image > 0.5) == (truth > 0.5)) > 0.96  # Flipped, it would be 0.89 at most.

    top_bar = view.axes.getViewBox().mapViewToScene(QPointF(2.25, -3.25))
    view.view.scene().sigMouseMoved.emit(top_bar)
    assert result.image[5, 24] > 0.8
    assert (
        f"x 2.25 mm, y -3.25 mm   ·   {result.image[5, 24]:.3f} ±" in page.live.maps.readout.text()
    )

    align = operator.turn_to("Align")
    operator.click(align.patterns.button(8))
    mask = pattern_mask("letter F", shape)
    assert mask[5, 27] > mask[18, 27]
    assert mask[18, 12] > mask[18, 27]
    shown = align.mask_view
    operator.wait(lambda: (operator.sees(shown, shown.picture_area(), shape) == mask).all())


def test_a_hostile_name_and_a_blocked_beam_break_nothing(operator):
    page = operator.launch(operator.bench_file("blocked")).acquire
    operator.type(page.form.sample, name := "../../<b>C:\\x</b>")
    start(operator, 60)
    operator.wait_until_idle()
    live = page.live
    operator.wait(
        lambda: live.verdict.warnings.isVisible() or live.outlook.property("tone") == "bad"
    )
    assert [path.name for path in operator.runs()] == ["run-0001-b-C-x-b.h5"]
    assert page.queue.table.texts() == [[f"{name}, 60", "finished"]]
    assert "<b>" not in page.queue.table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)

    operator.choose(page.form.scene, "star")
    start(operator, 150)
    assert operator.final_image().image.max() > 0.8


def test_acquires_through_the_wire_emulators_and_past_a_lost_link(operator):
    stated = operator.bench_file("star")
    with serve(operator.home / "wired.toml", stated, timeout_s=1) as served:
        window = operator.launch(served.path)
        assert "SR830" in window.connect_page.devices.texts()[1][2]
        served.inject("detector:silent:30")
        start(operator, 150)
        operator.wait_until_idle()
        assert "readings are saved" in operator.error()

        served.repair()
        operator.click(window.banner.remedy)
        operator.wait(lambda: thzcam.load(operator.runs()[0]).complete or operator.error())
        assert not operator.error()
        image = operator.final_image().image
        operator.leave()
    assert np.corrcoef(image.ravel(), truth_of(stated).ravel())[0, 1] > 0.9


def test_resume_takes_the_rest_of_a_whole_scan(operator):
    operator.folder.mkdir()
    bench, control = operator.bench_file(), Control()
    with thzcam.Camera.open(bench) as camera:
        stop_in_first = {"on_reading": lambda index, _: index == 20 and control.stop()}
        scan(
            camera, operator.folder / "run-1.h5", (10, 12), count=80, stop=control, **stop_in_first
        )
    page = operator.launch(bench).acquire
    operator.will_pick(*operator.runs())
    operator.click(page.resume_button)
    assert len(operator.final_image().run_uuids) == 2
    assert [thzcam.load(path).complete for path in operator.runs()] == [True, True]
    assert page.queue.table.texts()[0][1] == "finished"


def test_a_deleted_file_is_rescued_and_the_operator_is_told(operator):
    operator.launch(operator.bench_file(mask_time_ms=10.0))
    start(operator, 150)
    operator.wait_for_readings(3)
    operator.runs()[0].unlink()
    assert operator.final_image().readings_used > 140
    (rescued,) = operator.runs()
    assert rescued.name in operator.error()


def test_a_triggered_bench_replays_its_masks(operator):
    window = operator.launch(operator.bench_file("triggered"))
    operator.type(window.acquire.form.passes, 3)
    page = start(operator, 100)
    operator.final_image()
    assert thzcam.load(operator.runs()[0]).info.plan.passes == 3
    assert page.watch.count.text() == "308 of 308 saved"

    page.form.replay.setChecked(True)
    start(operator, 100, "Continuous")
    operator.wait(lambda: page.live.maps.result and len(operator.runs()) > 1)
    operator.click(window.header.stop)
    operator.wait_until_idle()
    assert thzcam.load(operator.runs()[1]).info.plan.passes == 200


def test_a_time_lapse_shows_each_frame_checked_while_it_waits_for_the_next(operator):
    window = operator.launch(operator.bench_file())
    form = window.acquire.form
    operator.choose(form.mode, "Time-lapse")
    operator.type(form.frames, 3)
    operator.type(form.every, 600)
    page = start(operator, 100, "Time-lapse")
    assert form.duration.text() == "20 min 0 s"
    operator.wait(
        lambda: page.live.export.isEnabled() and "next in 9 min" in page.watch.left.text()
    )
    assert page.watch.count.text() == "104 of 312 saved"
    operator.click(window.header.stop)
    operator.wait_until_idle()
    assert page.queue.table.texts() == [["Unnamed, time-lapse", "stopped"]]


def test_one_click_chooses_the_run_for_a_weak_source(operator):
    form = operator.launch(operator.bench_file(snr=12.0)).acquire.form
    operator.type(form.adviser.minutes, 0.1)
    operator.click(form.adviser.choose)
    operator.wait(form.adviser.outcome.isVisible)
    job = form.job()
    assert job.count * job.averages > 400
    operator.type(form.count, 30)
    assert not form.adviser.outcome.isVisible()
    operator.click(operator.window.acquire.start_button)
    operator.wait_until_idle()
    assert thzcam.load(operator.runs()[0]).info.own_timing.averages == job.averages
