"""Whatever happens to a run's file while it is written, the readings end up in a whole one."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import thzcam
from thzcam.storage import kept_file
from thzcam.storage.files import new_file
from thzcam_sim.devices import SimulatedDetector

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="an open file stays where it is")


@pytest.fixture
def camera():
    with thzcam.Camera.open("sim") as opened:
        yield opened


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "run.h5"


def replace_with_a_copy(path):
    shutil.copy(path, path.with_name("copy")).replace(path)


def write_over(path):
    with path.open("r+b") as file:
        file.seek(3000)
        file.write(b"other")


MISHAPS = {
    "deleted": (Path.unlink, "data/run.h5"),
    "replaced": (replace_with_a_copy, "data/run-rescued.h5"),
    "emptied": (lambda path: os.truncate(path, 0), "data/run-rescued.h5"),
    "written over": (write_over, "data/run-rescued.h5"),
    "renamed": (lambda path: path.rename(path.with_stem("better")), "data/better.h5"),
    "moved away": (lambda path: path.rename(path.parents[1] / "away.h5"), "data/run.h5"),
    "folder deleted": (lambda path: shutil.rmtree(path.parent), "run-rescued.h5"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_readings_end_up_in_a_whole_file_whose_name_is_reported(camera, path, mishap, caplog):
    (befall, name), seen = MISHAPS[mishap], []

    def watch(index, reading):
        seen.append(reading.value)
        if index == 7:
            befall(path)

    run = camera.acquire(path, 10, on_reading=watch)
    assert run.path == path.parents[1] / name
    stored = thzcam.load(run.path)
    assert (stored.complete, stored.warnings, stored.intensities.tolist()) == (True, [], seen)
    assert [incident.kind for incident in camera.incidents] == ["file-rescued"]
    assert str(run.path) in caplog.text


def test_file_is_back_before_the_run_ends(camera, path):
    def delete(index, reading):
        if index == 3:
            path.unlink()
            deadline_s = time.monotonic() + 20
            while not camera.incidents and time.monotonic() < deadline_s:
                time.sleep(0.05)
        if index >= 3:
            assert thzcam.load(path).taken.sum() == index + 1

    assert camera.acquire(path, 3, on_reading=delete).complete


def test_command_names_the_file_that_holds_the_readings(cli, monkeypatch):
    def arm(self):
        replace_with_a_copy(Path("run.h5"))

    monkeypatch.setattr(SimulatedDetector, "arm", arm)
    status, printed = cli("acquire", "sim", "-o", "run.h5", "--count", 6)
    assert (status, "run-rescued.h5: 10 readings" in printed) == (0, True)


def test_run_that_can_be_written_nowhere_fails_aloud(camera, path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(kept_file, "write_whole", fail)
    with pytest.raises(thzcam.StorageError, match="no copy could be written"):
        camera.acquire(path, 1, on_reading=lambda *_: path.unlink(missing_ok=True))


def test_renaming_lets_no_second_writer_in(camera, path, cli):
    def intrude(index, reading):
        if index == 1:
            moved = path.rename(path.parents[1] / "moved.h5")
            with thzcam.Camera.open("sim") as other:
                with pytest.raises(thzcam.StorageError, match="Another acquisition"):
                    other.resume(moved)
                assert "Another acquisition" in cli("resume", moved)[1]

    assert camera.acquire(path, 1, on_reading=intrude).complete


def test_share_with_mandatory_locks_takes_a_run_and_its_readers(camera, path, monkeypatch):
    """On SMB, I/O through another descriptor fails while a file is locked: see flock(2)."""
    import fcntl

    locked, flock, opened = set(), fcntl.flock, Path.open

    def mandatory_flock(file, operation):
        flock(file, operation)
        inode = os.fstat(file if isinstance(file, int) else file.fileno()).st_ino
        (locked.discard if operation == fcntl.LOCK_UN else locked.add)(inode)

    def open_unless_locked(self, *arguments, **options):
        if self.exists() and self.stat().st_ino in locked:
            raise PermissionError(errno.EACCES, "")
        return opened(self, *arguments, **options)

    monkeypatch.setattr(fcntl, "flock", mandatory_flock)
    monkeypatch.setattr(Path, "open", open_unless_locked)
    run = camera.acquire(path, 3, on_reading=lambda *_: path.read_bytes())
    assert (run.path, camera.incidents) == (path, [])
    assert np.array_equal(thzcam.load(path).intensities, run.intensities)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_kill_while_a_file_is_made_leaves_nothing_hidden_or_lasting(path, platform):
    script = (
        "import os, sys\n"
        "from thzcam.storage.files import new_file\n"
        "os.fsync, sys.platform = lambda _: os.kill(os.getpid(), 9), sys.argv[2]\n"
        "with new_file(sys.argv[1]) as content: content.write(b'data')"
    )
    platform = platform if sys.platform == "linux" else sys.platform
    killed = subprocess.run([sys.executable, "-c", script, path, platform], check=False)
    assert killed.returncode == -signal.SIGKILL
    left = [file.name for file in path.parent.iterdir()]
    assert [name.startswith("thzcam-") for name in left] == [True] * (platform != "linux")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        with new_file(path) as content:
            content.write(b"data")
    assert list(path.parent.iterdir()) == [path]
