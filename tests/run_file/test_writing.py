"""A full disk, or a viewer that holds the file, costs no readings."""

import errno
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

import thzcam


@pytest.fixture
def camera():
    with thzcam.Camera.open("sim") as opened:
        yield opened


def disk_is_full(*_):
    raise OSError(errno.ENOSPC, "")


def test_full_disk_shows_before_the_first_mask(camera, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", disk_is_full)
    camera.modulator.show = None
    with pytest.raises(thzcam.StorageError, match="No space"):
        camera.acquire(tmp_path / "run.h5", 10)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="asks for the file's blocks")
def test_run_needs_no_more_disk_once_it_has_begun(camera, tmp_path):
    path, sizes = tmp_path / "run.h5", set()

    def measure(*_):
        sizes.add((path.stat().st_size, path.stat().st_blocks))

    camera.acquire(path, 2000, on_reading=measure)
    assert len(sizes) == 1


def test_viewer_may_hold_the_file_through_a_run_and_a_resume(camera, tmp_path):
    path, viewers = tmp_path / "run.h5", []
    run = camera.acquire(
        path, 10, on_reading=lambda *_: viewers.append(h5py.File(path)), stop=lambda: viewers
    )
    with viewers[0]:
        assert run.taken.sum() == 1
        run = camera.resume(path)
        assert np.array_equal(thzcam.load(path).intensities, run.intensities)
    assert run.usable.all()


def test_another_process_reads_during_a_run(camera, tmp_path):
    path, printed = tmp_path / "run.h5", []
    script = "import h5py, sys; print(h5py.File(sys.argv[1])['entry/data/status'][()].sum())"

    def look(index, _):
        if index == 4:
            printed.append(subprocess.check_output([sys.executable, "-c", script, path]))

    camera.acquire(path, 10, on_reading=look)
    assert int(printed[0]) == 5


@pytest.mark.skipif(sys.platform == "win32", reason="uses flock")
def test_editors_and_runs_keep_each_other_out(camera, tmp_path):
    path = tmp_path / "run.h5"
    camera.acquire(path, 3, stop=lambda: True)
    with h5py.File(path, "r+"), pytest.raises(thzcam.StorageError, match="open for writing"):
        camera.resume(path)

    def edit(*_):
        with pytest.raises(OSError, match="lock"):
            h5py.File(path, "r+")

    assert camera.resume(path, on_reading=edit).complete


def test_value_whose_status_was_never_written_is_taken_again(camera, tmp_path):
    path = tmp_path / "run.h5"
    camera.acquire(path, 3, stop=lambda: True)
    with h5py.File(path, "r+") as file:
        file["entry/data/intensity"][0] = 99
    assert np.isnan(thzcam.load(path).intensities[0])
    assert camera.resume(path).intensities[0] < 1


def test_repacked_file_opens_but_is_not_written_to(camera, tmp_path):
    path = tmp_path / "run.h5"
    camera.acquire(path, 3, stop=lambda: True)
    with h5py.File(path, "r+") as file:
        data = file["entry/data"]
        data.create_dataset("masks", data=data.pop("masks")[()], compression="gzip")
    assert len(thzcam.load(path)) == 7
    with pytest.raises(thzcam.StorageError, match="repacked"):
        camera.resume(path)
