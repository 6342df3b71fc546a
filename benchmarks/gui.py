"""The real window on the simulator: live images a second, video, responsiveness and memory.

It needs a display: on a machine without one, use xvfb-run or QT_QPA_PLATFORM=offscreen.
The memory is watched over 20 runs, and over 5,000 updates that replay recorded previews into the
window. With --long they are 5,000 real ones, which takes some minutes.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

MB = 1e6
# Side, masks and milliseconds a mask: enough that new readings are always there.
GRIDS = ((28, 400, 12.0, 20), (64, 2048, 3.0, 5), (128, 4096, 2.0, 4))
# Both slide, on 32 x 32 pixels. The stencil has much finer strokes.
MOVING_PARTS = {
    "a turning F": 'scene = "letter-f"\nswing_deg = 15\nswing_readings = 1400',
    "the stencil": 'scene = "stencil"',
}


class Rig:
    """A window with settings and runs in a scratch folder, and a watch on its event loop."""

    def __init__(self, folder):
        from PySide6.QtCore import QSettings, Qt, QTimer
        from PySide6.QtWidgets import QApplication

        from thzcam.gui.app import open_window
        from thzcam.gui.backend.processes import Processes

        self.application, self.folder, self.processes = QApplication([]), folder, Processes()
        settings = QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat)
        settings.setValue("folder", str(folder))
        self.window = open_window(self.processes, settings)
        self.station, self.page = self.window.station, self.window.acquire
        self.wait(self.window.windowHandle().isExposed)
        self.longest_hold_s, self._beat_s = 0.0, time.perf_counter()
        self._heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self._beat)
        self._heart.start()
        self.previews = []
        self.page.live.image.previewed.connect(self._note)

    def close(self):
        self.station.stop()
        self.wait(lambda: not self.station.activity)
        self.window.close()
        self.processes.close()

    def wait(self, condition):
        from PySide6.QtCore import QEventLoop, QTimer

        loop, poll = QEventLoop(), QTimer(interval=5)
        poll.timeout.connect(
            lambda: (condition() or self.window.banner.isVisible()) and loop.quit()
        )
        poll.start()
        loop.exec()
        poll.stop()
        if self.window.banner.isVisible():
            raise RuntimeError(self.window.banner.message.text())

    def connect(self, side, mask_ms, more=""):
        (path := self.folder / "bench.toml").write_text(
            f"[optics]\nshape = [{side}, {side}]\npixel_mm = 0.5\nwavelength_mm = 0.856\n"
            "standoff_mm = 10.0\ndetector_mm = 175.0\ngain = 1e-7\n"
            f'[modulator]\ndriver = "sim"\n[detector]\ndriver = "sim"\n'
            f"[sim]\nmask_time_ms = {mask_ms}\n{more}"
        )
        self.wait(lambda: self.station.ready)
        self.station.open(str(path))
        solver_free = self.processes.live.submit(Path.cwd)[0]
        self.wait(lambda: self.station.ready and solver_free.done())

    def start(self, count, mode="One run"):
        self.previews.clear()
        self.page.form.mode.setCurrentText(mode)
        self.page.form.count.setValue(count)
        self.page.start_button.click()

    def memory_mb(self):
        """Of the window's process and its workers together."""
        import psutil

        family = [psutil.Process(), *psutil.Process().children()]
        return sum(process.memory_info().rss for process in family) / MB

    def forget_holds_beyond(self, hold_s):
        """The benchmark's own work in the window's thread is no load that the window meets."""
        self.longest_hold_s, self._beat_s = hold_s, time.perf_counter()

    def _note(self, preview):
        self.previews.append((time.perf_counter(), preview.result.readings_used))

    def _beat(self):
        previous_s, self._beat_s = self._beat_s, time.perf_counter()
        self.longest_hold_s = max(self.longest_hold_s, self._beat_s - previous_s)


def time_to_window_s(folder):
    started_s = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, __file__, "--show", folder], stdout=subprocess.PIPE
    ) as shown:
        assert shown.stdout.readline().strip() == b"up"
        return time.perf_counter() - started_s


def images_a_second(rig, side, count, mask_ms):
    """Over the second half of a run, where updates cost most. Only new readings make an image."""
    rig.connect(side, mask_ms)
    rig.start(count)
    rig.wait(lambda: rig.station.status.run and rig.station.status.run.taken > count / 2)
    halfway_s = time.perf_counter()
    rig.wait(lambda: rig.station.ready)
    images = {readings for time_s, readings in rig.previews if time_s > halfway_s}
    return len(images) / (time.perf_counter() - halfway_s)


def video(rig, scene, seconds=10):
    """Frames a second, their mean SSIM, masks a second, and readings lost, as a part slides."""
    rig.connect(
        32, 0.0, f"{scene}\nspeed_mm_per_reading = [0.0, 0.002]\n[acquisition]\nrate_hz = 2000"
    )
    frames, previewed = {}, rig.page.live.image.previewed
    rig.start(400, "Continuous")
    rig.wait(lambda: len(rig.previews) > 30)

    def keep(preview):  # Only an image that differs from the others counts as a frame.
        frames.setdefault(preview.result.image.tobytes(), preview)

    previewed.connect(keep)
    end_s = time.perf_counter() + seconds
    rig.wait(lambda: time.perf_counter() > end_s)
    previewed.disconnect(keep)
    rig.station.stop()
    rig.wait(lambda: rig.station.ready)

    hold_s = rig.longest_hold_s
    import numpy as np
    from skimage.metrics import structural_similarity

    import thzcam
    from thzcam.workflows.catalogue import list_runs
    from thzcam_sim.devices import virtual_bench_of

    with thzcam.Camera.open(rig.folder / "bench.toml") as camera:
        truth = virtual_bench_of(camera).truth
        likeness = [
            structural_similarity(frame.result.image, truth(at_reading=frame.reading), data_range=1)
            for frame in frames.values()
        ]
    runs = [thzcam.load(path) for path in list_runs(rig.folder)[0].paths]
    lost = sum(int((~run.usable).sum()) for run in runs[:-1])
    lost += int((runs[-1].taken & ~runs[-1].usable).sum())
    times_s = np.concatenate(
        [datetime.fromisoformat(r.info.start_time).timestamp() + r.times_s[r.taken] for r in runs]
    )
    rig.forget_holds_beyond(hold_s)
    return len(frames) / seconds, np.mean(likeness), len(times_s) / np.ptp(times_s), lost


def time_to_stop_s(rig):
    rig.connect(28, 0.0)
    rig.start(400, "Continuous")
    rig.wait(lambda: len(rig.previews) > 10)
    pressed_s = time.perf_counter()
    rig.window.header.stop.click()
    rig.wait(lambda: rig.station.ready)
    return time.perf_counter() - pressed_s


def growth_over_runs_mb(rig):
    rig.connect(28, 0.5)
    sizes_mb = []
    for _ in range(3 + 20):
        rig.start(200)
        rig.wait(lambda: rig.station.ready and rig.page.export.isEnabled())
        sizes_mb.append(rig.memory_mb())
    return sizes_mb[-1] - sizes_mb[2]


def growth_over_updates_mb(rig, replay):
    recorded, image = [], rig.page.live.image
    rig.connect(28, 4.0)
    image.previewed.connect(recorded.append)
    rig.start(300, "Continuous")
    rig.wait(lambda: len(recorded) >= 100)
    image.previewed.disconnect(recorded.append)
    before_mb, previews = rig.memory_mb(), itertools.cycle(recorded)

    def enough():
        for preview in itertools.islice(previews, 25 if replay else 0):
            image.previewed.emit(preview)
        return len(rig.previews) >= 100 + 5000

    rig.wait(enough)
    grown_mb = rig.memory_mb() - before_mb
    rig.station.stop()
    return grown_mb


def report(what, value, unit, sign, target):
    met = value >= target if sign == "≥" else value < target
    bound = f"{'at least' if sign == '≥' else 'under'} {target} {unit}"
    print(f"{what:38}{value:8.2f} {unit:3} {bound:18}{'met' if met else 'MISSED'}", flush=True)


def report_video(rig):
    for name, scene in MOVING_PARTS.items():
        rate, likeness, masks_hz, lost = video(rig, scene)
        report(f"Video of {name}, {masks_hz:.0f} masks/s", rate, "/s", "≥", 25)
        report("  its SSIM", likeness, "", "≥", 0.9)
        report("  readings lost", lost, "", "<", 1)


def main(folder):
    report("Time to window", time_to_window_s(folder), "s", "<", 3)
    with closing(Rig(Path(folder))) as rig:
        report("Stop at full speed", time_to_stop_s(rig), "s", "<", 1)
        report("Memory growth over 20 runs", growth_over_runs_mb(rig), "MB", "<", 20)
        hold_s = rig.longest_hold_s
        grown_mb = growth_over_updates_mb(rig, replay="--long" not in sys.argv)
        report("Memory growth over 5,000 updates", grown_mb, "MB", "<", 20)
        rig.forget_holds_beyond(hold_s)
        for side, count, mask_ms, target in GRIDS:
            rate = images_a_second(rig, side, count, mask_ms)
            report(f"Live images, {side} x {side}, {count} masks", rate, "/s", "≥", target)
        report_video(rig)
        report("Longest hold of the event loop", 1000 * rig.longest_hold_s, "ms", "<", 100)


if __name__ == "__main__":
    if "--show" in sys.argv:
        with closing(Rig(Path(sys.argv[-1]))):
            print("up", flush=True)
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            main(scratch)
