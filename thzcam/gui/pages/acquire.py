"""Step 4: take runs, and watch the image form."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from thzcam.errors import AcquisitionError, InputError
from thzcam.gui import dialogs
from thzcam.gui.backend.darkroom import Preview
from thzcam.gui.backend.remote import ProcessEndedError
from thzcam.gui.backend.session import Session, Status
from thzcam.gui.pages.job_form import PHASE, JobForm
from thzcam.gui.pages.live_view import LiveView
from thzcam.gui.pages.page import Page
from thzcam.gui.pages.queue_card import QueueCard
from thzcam.gui.pages.run_watch import RunWatch
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.banner import Banner
from thzcam.gui.widgets.basics import Card, button, column, holding, row, scrolling, split
from thzcam.workflows.jobs import Exposure, Job, Resumption
from thzcam.workflows.queue import State

_ACQUIRING = "Acquiring"
# What `Camera.resume` refuses unless it is allowed, and the button that allows it.
_CONSENTS = {"accept_changes": "Resume all the same", "move_stage": "Move the stage and resume"}


class AcquirePage(Page):
    def __init__(self, station: Station, theme: Theme, banner: Banner) -> None:
        super().__init__(station)
        self._banner = banner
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
        transport = Card(
            "",
            row(self.start_button, self.pause),
            self.watch.progress,
            row(self.enqueue, self.resume_button),
        )
        controls = holding(column(scrolling(self.form), transport))
        maps = self.live.maps
        images = split("acquire images", {maps: (740, 1), self.live.verdict: (290, 0)})
        charts: dict[QWidget, tuple[int, int]] = {
            self.watch.masks_card: (225, 2),
            self.watch.trace_card: (255, 3),
            maps.profile_card: (244, 3),
        }
        details = split("acquire details", {**charts, self.queue: (290, 0)})
        right = split("acquire right", {images: (430, 2), details: (200, 1)}, stacked=True)
        self.setLayout(row(split("acquire", {controls: (300, 0), right: (1040, 1)})))
        station.reported.connect(self._show_status)
        self.live.image.cleared.connect(self.watch.clear)
        self.live.image.previewed.connect(self._stop_if_enough)

    def start(self) -> None:
        if self._waiting():
            self._run(partial(self.bench.call, Session.run_queue))
        elif job := self._job():
            self._run(partial(self.bench.call, Session.run_queue, if_empty=job))

    def start_phase(self) -> None:
        self.form.mode.setCurrentText(PHASE)
        if job := self._job():
            self._run(partial(self.bench.call, Session.run_job, job))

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
        self.resume_button.setEnabled(station.ready)
        self.enqueue.setEnabled(station.overview is not None)
        self.pause.setEnabled(acquiring)
        self.pause.setText("Continue" if acquiring and station.status.paused else "Pause")
        if station.overview:
            self.live.maps.frame(station.overview.optics)

    def _waiting(self) -> int:
        return sum(entry.state == State.WAITING for entry in self.station.status.entries)

    def _job(self) -> Job | None:
        try:
            return self.form.job()
        except InputError as error:
            self._banner.show_error(error)
            return None

    def _run(
        self,
        start: Callable[[], Future[None]],
        otherwise: Callable[[BaseException], None] | None = None,
    ) -> None:
        self.wanted.emit(self)
        self.station.work(_ACQUIRING, start, otherwise=otherwise or self._offer_resumption)

    def _resume(self, job: Resumption) -> None:
        def refused(error: BaseException) -> None:
            self._offer_resumption(error)
            for option, text in _CONSENTS.items():
                if f"{option}=True" in str(error):
                    consent: dict[str, Any] = {option: True}
                    self._banner.offer(text, partial(self._resume, replace(job, **consent)))

        self._run(partial(self.bench.call, Session.run_job, job), refused)

    def _offer_resumption(self, error: BaseException) -> None:
        self._banner.show_error(error)
        entry = self.live.image.entry
        if isinstance(error, AcquisitionError | ProcessEndedError) and entry and entry.paths:
            reconnected = partial(self.resume, entry.paths[-1])
            self._banner.offer(
                "Reconnect and resume", partial(self.station.open, self.station.source, reconnected)
            )

    def _enqueue(self) -> None:
        if job := self._job():
            self.station.tell(self.bench.aside(Session.add, job))

    def _pause(self) -> None:
        self.station.tell(self.bench.aside(Session.pause, not self.station.status.paused))

    def _stop_if_enough(self, preview: Preview) -> None:
        entry = self.live.image.entry
        single = entry and isinstance(entry.job, Exposure) and entry.job.runs == 1
        if entry and single and self.form.stop_early.isChecked() and not preview.still_improving:
            self.station.tell(self.bench.aside(Session.enough, entry.number))

    def _show_status(self, status: Status) -> None:
        entry, glance, overview = self.live.image.entry, status.glance, self.station.overview
        if entry and glance and glance.path in entry.paths[-1:]:
            self.watch.show(entry, glance, overview.units if overview else "")
        self.refresh()
