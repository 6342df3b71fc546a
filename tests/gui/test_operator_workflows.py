"""The logic behind the window, as a script uses it."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.control import Control
from thzcam.readings.empty_beam import reference_for
from thzcam.storage.naming import next_run_path
from thzcam.storage.run_file import save_run
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.jobs import EmptyBeam, Exposure, TimeLapse
from thzcam.workflows.queue import RunQueue


@given(st.text() | st.sampled_from(["../up", "C:\\x", "CON", "a.", "/", "𝔸" * 300]))
def test_any_sample_name_gives_a_new_file_inside_the_folder(tmp_path_factory, sample):
    folder = tmp_path_factory.getbasetemp() / "names"
    path = next_run_path(folder, sample)
    assert path.resolve().parent == folder.resolve()
    assert not set(path.name) & set('<>:"/\\|?*')
    path.touch(exist_ok=False)


def test_a_failure_ends_the_queue_and_the_rest_waits(tmp_path):
    queue = RunQueue()
    for standoffs_mm in ((10, 14), (500,), ()):
        queue.add(Exposure(tmp_path, "a", count=5, standoffs_mm=standoffs_mm))
    with thzcam.Camera.open("sim") as camera:
        with pytest.raises(thzcam.Error, match="limits"):
            queue.run(camera)
        assert [entry.state for entry in queue.entries] == ["finished", "failed", "waiting"]
        queue.run(camera)
    last, _, scan = reversed(queue.entries)
    assert [listing.paths for listing in list_runs(tmp_path)] == [last.paths, scan.paths]


def test_a_script_is_asked_for_each_new_sample_only_if_it_wants(tmp_path):
    queue, asked = RunQueue(), []

    def on_new_sample(sample):
        asked.append((sample, len(list_runs(tmp_path))))
        if sample == "Part 3":
            queue.control.stop()

    for sample in ("Part 1", "Part 1 ", "Part 2", "Part 3", "Part 4"):
        queue.add(Exposure(tmp_path, sample, count=5))
    with thzcam.Camera.open("sim") as camera:
        queue.run(camera, on_new_sample=on_new_sample)
        assert asked == [("Part 2", 2), ("Part 3", 3)]
        assert [entry.state for entry in queue.entries[2:]] == ["finished", "waiting", "waiting"]
        queue.control = Control()
        queue.run(camera)
    assert len(list_runs(tmp_path)) == 5


def test_a_time_lapse_s_entry_names_only_the_runs_of_its_last_frame(tmp_path):
    (queue := RunQueue()).add(TimeLapse(tmp_path, count=5, standoffs_mm=(10, 12), repeat=3))
    with thzcam.Camera.open("sim") as camera:
        queue.run(camera)
    (listing,), (entry,) = list_runs(tmp_path), queue.entries
    assert (len(listing.frames), entry.state, entry.paths) == (3, "finished", listing.frames[-1])


def test_a_reference_is_the_last_whole_empty_beam_before_the_run_on_the_same_bench(tmp_path):
    def take(job, bench="sim"):
        with thzcam.Camera.open(bench) as camera:
            (run,) = job.take(camera, Control())
        return run

    empty, part = EmptyBeam(tmp_path, count=5), Exposure(tmp_path, "part", count=5)
    too_early, _, latest = take(part), take(empty), take(empty)
    take(empty, "sim:no-holder")
    run, too_late = take(part), take(empty)
    assert [reference_for(r.path) for r in (too_early, run, too_late)] == [None, latest.path, None]
    assert latest.intensities[0] > 2 * run.intensities[0]

    tomorrow = (datetime.now() + timedelta(hours=13)).isoformat()
    run.info = replace(run.info, start_time=tomorrow)
    save_run(run, tmp_path / "tomorrow.h5")
    assert reference_for(tmp_path / "tomorrow.h5") is None
