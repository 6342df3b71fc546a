"""Step 4: take runs, and watch the image form."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from thzcam.errors import AcquisitionError, InputError, SettingsChangedError, StageElsewhereError
from thzcam.gui import dialogs
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.images import LivePreview
from thzcam.gui.backend.processes import ProcessEndedError
from thzcam.gui.backend.server import Status
from thzcam.gui.pages.acquire.job_form import PHASE, JobForm
from thzcam.gui.pages.acquire.live_view import LiveView
from thzcam.gui.pages.acquire.queue_card import QueueCard
from thzcam.gui.pages.acquire.run_watch import RunWatch
from thzcam.gui.pages.base import StepPage
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.banner import Banner
from thzcam.gui.widgets.basics import Card, button, column, holding, row, scrolling, split
from thzcam.results.grid import Grid
from thzcam.workflows.jobs import EmptyBeam, Exposure, Job, Resumption
from thzcam.workflows.queue import State

_ACQUIRING = "Acquiring"


class AcquirePage(StepPage):
    def __init__(self, station: Station, theme: Theme, banner: Banner) -> None:
        super().__init__(station)
        self._banner = banner
        self._awaited: str | None = None
        self.form, self.queue = JobForm(station), QueueCard(station, theme)
        self.live, self.watch = LiveView(station, theme, self), RunWatch(theme)
        self.export = self.live.export
        self.start_button = button(
            "Start", "Take the queue, or else this run (F5)", self.start, "primary"
        )
        self.pause = button("Pause", "Hold the run between two masks (F6)", self._pause)
        self.enqueue = button("Add to queue", "Take this run later (Ctrl+Return)", self._enqueue)
        self.resume_button = button(
            "Resume…", "Go on with an interrupted run (Ctrl+R)", self.ask_for_resumption
        )
        self.empty_beam = button(
            "Empty beam…", "Take a reference for the runs that follow", self.take_reference
        )
        transport = Card(
            "",
            row(self.start_button, self.pause),
            self.watch.progress,
            row(self.enqueue, self.resume_button),
            self.empty_beam,
        )
        controls = holding(column(scrolling(self.form), transport))
        maps = self.live.maps
        images = split("acquire images", {maps: (740, 1), self.live.verdict: (290, 0)})
        charts: dict[QWidget, tuple[int, int]] = {
            self.watch.masks_card: (225, 2),
            self.watch.trace_card: (255, 3),
            Card("Profile", self.live.profile): (244, 3),
        }
        details = split("acquire details", {**charts, self.queue: (290, 0)})
        right = split("acquire right", {images: (430, 2), details: (200, 1)}, stacked=True)
        self.setLayout(row(split("acquire", {controls: (300, 0), right: (1040, 1)})))
        station.reported.connect(self._show_status)
        self.live.image.cleared.connect(self.watch.clear)
        self.live.image.previewed.connect(self._stop_if_enough)

    def start(self) -> None:
        if self._waiting():
            self._run(Desk.run_queue)
        elif job := self._job():
            self._run(partial(Desk.run_queue, if_empty=job))

    def start_phase(self) -> None:
        self.form.mode.setCurrentText(PHASE)
        if job := self._job():
            self._run(partial(Desk.run_job, job=job))

    def take_reference(self) -> None:
        overview, question = self.station.overview, "Is the holder empty? Then measure the beam."
        if overview and (overview.simulated or dialogs.confirm(self, "Empty beam", question)):
            job = EmptyBeam(self.station.preferences.folder, count=int(self.form.count.number()))
            self._run(partial(Desk.run_job, job=job))

    def ask_for_resumption(self) -> None:
        entry = next(iter(self.queue.selected()), self.live.image.entry)
        start = entry.paths[-1] if entry and entry.paths else self.station.preferences.folder
        if path := dialogs.file_to_open(self, "Resume a run", start, "Run (*.h5)"):
            self.resume(path)

    def resume(self, path: Path) -> None:
        self._resume(Resumption(path))

    def refresh(self) -> None:
        station, waiting = self.station, self._waiting()
        acquiring = station.activity == _ACQUIRING and not station.stopping
        self.start_button.setText(f"Start queue ({waiting})" if waiting else "Start")
        self.start_button.setEnabled(station.ready)
        for each in (self.resume_button, self.empty_beam):
            each.setEnabled(station.ready)
        self.enqueue.setEnabled(station.overview is not None)
        self.pause.setEnabled(acquiring)
        self.pause.setText("Continue" if acquiring and station.status.paused else "Pause")
        if station.overview:
            self.live.maps.frame(
                Grid(station.overview.optics.shape, station.overview.optics.pixel_mm)
            )

    def _waiting(self) -> int:
        return sum(entry.state == State.WAITING for entry in self.station.status.entries)

    def _job(self) -> Job | None:
        try:
            return self.form.job()
        except InputError as error:
            self._banner.show_error(error)
            return None

    def _run(self, task: Callable[[Desk], str | None], job: Resumption | None = None) -> None:
        self.wanted.emit(self)
        self.station.work(_ACQUIRING, task, self._show_caveat, partial(self._offer_remedy, job))

    def _resume(self, job: Resumption) -> None:
        self._run(partial(Desk.resume, job=job), job)

    def _show_caveat(self, caveat: str | None) -> None:
        if caveat:
            self._banner.tell(caveat, "warning")

    def _offer_remedy(self, job: Resumption | None, error: Exception) -> None:
        self.station.react(error, None, None)
        station, offer, entry = self.station, self._banner.offer, self.live.image.entry
        match error:
            case SettingsChangedError() if job:
                offer(
                    "Resume all the same", lambda: self._resume(replace(job, accept_changes=True))
                )
            case StageElsewhereError() if job:
                offer(
                    "Move the stage and resume", lambda: self._resume(replace(job, move_stage=True))
                )
            case AcquisitionError() | ProcessEndedError() if entry and entry.paths:
                offer(
                    "Reconnect and resume",
                    lambda: station.open(station.source, lambda _: self.resume(entry.paths[-1])),
                )

    def _enqueue(self) -> None:
        if job := self._job():
            self.station.order(Desk.add, job)

    def _pause(self) -> None:
        self.station.order(Desk.pause, not self.station.status.paused)

    def _stop_if_enough(self, preview: LivePreview) -> None:
        entry = self.live.image.entry
        single = entry and type(entry.job) is Exposure and entry.job.runs == 1
        if entry and single and self.form.stop_early.isChecked() and not preview.still_improving:
            self.station.order(Desk.enough, entry.number)

    def _ask_for_sample(self) -> None:
        if self._awaited is None:
            self._banner.hide()
        else:
            name = f"“{self._awaited}”" if self._awaited else "the next sample"
            self._banner.tell(f"The queue waits. Put in {name}, then continue (F6).", "warning")
            self._banner.offer("Continue", partial(self.station.order, Desk.pause, False))

    def _show_status(self, status: Status) -> None:
        if status.awaited != self._awaited:
            self._awaited = status.awaited
            self._ask_for_sample()
        station = self.station
        entry, run, overview = self.live.image.entry, status.run, station.overview
        if entry and run and run.path in entry.paths[-1:] and station.activity == _ACQUIRING:
            self.watch.show(entry, run, status.progress, overview.units if overview else "")
        self.refresh()
