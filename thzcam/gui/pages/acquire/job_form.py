"""What to acquire: the sample, the masks and the stand-offs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit

from thzcam.acquisition import plugins
from thzcam.acquisition.bench import MAX_AVERAGES
from thzcam.acquisition.masks.planning import DEFAULT_COUNT
from thzcam.errors import InputError
from thzcam.gui import dialogs, wording
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.overview import Overview
from thzcam.gui.pages.acquire.adviser import Adviser
from thzcam.gui.pages.image_fields import index_field
from thzcam.gui.station import Station
from thzcam.gui.widgets.basics import Card, Choice, Label, button, form, plain_tip, tipped
from thzcam.gui.widgets.numbers import NumberBox, parse_numbers
from thzcam.optics.limits import MAX_MASKS
from thzcam.optics.standoffs import echo_standoffs_mm, phase_standoffs_mm
from thzcam.workflows.check import RunAdvice
from thzcam.workflows.jobs import Continuous, Exposure, TimeLapse

SINGLE, PHASE, ECHO = "One run", "Amplitude and phase", "Cancel the echo"
SCAN, TIME_LAPSE, CONTINUOUS = "Several stand-offs", "Time-lapse", "Continuous"
_MODES = {
    SINGLE: "One run where the sample stands",
    PHASE: "Two runs at two stand-offs, solved together: for plastics, paper and ceramics",
    ECHO: "Three runs λ/6 apart, which average out the echo between wafer and sample",
    SCAN: "One run at each stand-off, solved together",
    TIME_LAPSE: "A frame at set times, for a sample that changes slowly",
    CONTINUOUS: "Records a moving sample without a break, until stopped",
}


class JobForm(Card):
    def __init__(self, station: Station) -> None:
        self._station = station
        self.sample = QLineEdit(placeholderText="Name", maxLength=200)
        self.sample.setToolTip("Stored in the run, and part of its file's name")
        self.notes = QPlainTextEdit(tabChangesFocus=True)
        self.notes.setToolTip("Stored in the run")
        self.notes.setFixedHeight(2 * self.notes.fontMetrics().lineSpacing() + 16)
        self.scene = Choice((), "The sample on the simulated bench")
        self.mode = Choice(_MODES, "How many runs, and where")
        for index, tip in enumerate(_MODES.values()):
            self.mode.setItemData(index, tip, Qt.ItemDataRole.ToolTipRole)
        self.standoffs = tipped(QLineEdit(), "In mm, with semicolons between them")
        self.standoffs.setPlaceholderText("where it stands")
        self.family = Choice(plugins.names("masks"), "The family of masks")
        self.family.setCurrentText("bernoulli")
        self.count = NumberBox(
            DEFAULT_COUNT,
            (1, MAX_MASKS),
            "Coding masks in each run, or in the set that is replayed",
            step=50,
        )
        self.averages = NumberBox(
            0, (0, MAX_AVERAGES), "Readings for each mask", lowest_means="as the bench"
        )
        self.adviser = Adviser(station, self._apply)
        self.goal = NumberBox(
            0,
            (0, 0.5),
            "End a run early once the rms uncertainty of the transmission is this low",
            decimals=3,
            step=0.01,
            lowest_means="none",
        )
        self.frames = NumberBox(0, (0, 10**6), "How many to take", lowest_means="until stopped")
        self.every = NumberBox(
            60,
            (0, 10**6),
            "From one frame's start to the next",
            unit="s",
            decimals=1,
            lowest_means="no gaps",
        )
        self.passes = NumberBox(1, (1, MAX_MASKS), "How often the same masks are played")
        self.replay = QCheckBox("Replay one set of masks")
        self.replay.setToolTip("No time is lost in uploading, but no new masks come either")
        self.index = index_field("unknown")
        self.stop_early = QCheckBox("Stop once more masks don't help")
        self.stop_early.setToolTip("Stop a single run when the live image has stopped improving")
        self.folder = button("", "", self.ask_for_folder)
        self.duration = Label(
            tip="The waiting time. The instruments' replies add to it."
        ).yielding()
        self._rows = form(
            {
                "Sample": self.sample,
                "Notes": self.notes,
                "Refr. index": self.index,
                "Simulate": self.scene,
                "Mode": self.mode,
                "Frames": self.frames,
                "Every": self.every,
                "At (mm)": self.standoffs,
                "Masks": self.family,
                "Count": self.count,
                "Averages": self.averages,
                "Passes": self.passes,
                "Goal ±": self.goal,
                "Folder": self.folder,
                "Duration": self.duration,
                "Best in": self.adviser.controls,
            }
        )
        super().__init__(
            "Run", self._rows, self.adviser.outcome, self.stop_early, self.replay, None
        )
        self.mode.currentTextChanged.connect(self._suggest_standoffs)
        self.family.textActivated.connect(self._preload)
        self.goal.valueChanged.connect(self._preload)
        self.scene.textActivated.connect(self._place)
        for box in self.findChildren(NumberBox):
            box.valueChanged.connect(self._refresh)
        for changed in (
            self.family.currentTextChanged,
            self.count.valueChanged,
            self.averages.valueChanged,
        ):
            changed.connect(self.adviser.outcome.hide)
        self.standoffs.textChanged.connect(self._refresh)
        station.preferences.folder_changed.connect(self._refresh)
        station.changed.connect(self._follow_bench)

    def job(self) -> Exposure | Continuous:
        for box in self.findChildren(NumberBox):
            box.interpretText()
        return self._job()

    def ask_for_folder(self) -> None:
        preferences = self._station.preferences
        if folder := dialogs.folder(self, "Folder for runs", preferences.folder):
            preferences.folder = folder

    def _job(self) -> Exposure | Continuous:
        mode, count = self.mode.currentText(), int(self.count.value())
        sample = self._station.preferences.folder, self.sample.text(), self.notes.toPlainText()
        averages = int(self.averages.value()) or None
        if mode == CONTINUOUS:
            return Continuous(*sample, count, self.replay.isChecked(), averages)
        here = mode == SINGLE or (mode == TIME_LAPSE and not self.standoffs.text().strip())
        times: dict[str, Any] = {
            "repeat": int(self.frames.value()) or None,
            "every_s": self.every.value() or None,
        }
        kind: Callable[..., Exposure] = (
            partial(TimeLapse, **times) if mode == TIME_LAPSE else Exposure
        )
        return kind(
            *sample,
            count=count,
            averages=averages,
            passes=int(self.passes.value()) if self._rows.isRowVisible(self.passes) else 1,
            masks=self.family.currentText(),
            standoffs_mm=() if here else parse_numbers(self.standoffs.text(), "stand-offs"),
            until_uncertainty=self.goal.value() or None,
            scene="complex" if mode == PHASE else "auto",
            refractive_index=self.index.value() if self.index.value() > 1 else None,
        )

    def _apply(self, advice: RunAdvice) -> None:
        self.family.setCurrentText(advice.masks)
        for box, value in (
            (self.count, advice.count),
            (self.averages, advice.averages),
            (self.passes, 1),
        ):
            box.setValue(value)
        self._preload()

    def _preload(self) -> None:
        if self.goal.value() or self.family.currentText() == "adaptive":
            self._station.order(Desk.preload_solver)

    def _place(self, scene: str) -> None:
        self._station.order(Desk.place, scene)

    def _follow_bench(self) -> None:
        overview = self._station.overview
        self._rows.setRowVisible(self.scene, bool(overview and overview.simulated))
        if overview and self._station.ready:
            self.scene.clear()
            self.scene.addItems(overview.scenes)
            self.scene.setCurrentText(overview.scene)
            if self.mode.currentText() in (PHASE, ECHO) and not self.standoffs.isModified():
                self._suggest_standoffs()  # The stage may have moved.
        self._refresh()

    def _suggest_standoffs(self) -> None:
        if self.mode.currentText() == TIME_LAPSE:
            self.standoffs.clear()
        elif overview := self._station.overview:
            suggest = echo_standoffs_mm if self.mode.currentText() == ECHO else phase_standoffs_mm
            self.standoffs.setText(
                "; ".join(f"{round(mm, 3):g}" for mm in suggest(overview.optics))
            )
        self._refresh()

    def _refresh(self) -> None:
        mode, overview = self.mode.currentText(), self._station.overview
        self._rows.setRowVisible(self.standoffs, mode not in (SINGLE, CONTINUOUS))
        for box in (self.frames, self.every):
            self._rows.setRowVisible(box, mode == TIME_LAPSE)
        for field in (self.family, self.goal, self.index):
            self._rows.setRowVisible(field, mode != CONTINUOUS)
        self._rows.setRowVisible(self.adviser.controls, mode != CONTINUOUS)
        self.stop_early.setVisible(mode == SINGLE)
        self.replay.setVisible(mode == CONTINUOUS)
        triggered = bool(overview and overview.rate_hz)
        self._rows.setRowVisible(self.passes, triggered and mode != CONTINUOUS)
        folder = self._station.preferences.folder
        name = self.fontMetrics().elidedText(
            folder.name or str(folder), Qt.TextElideMode.ElideMiddle, 140
        )
        self.folder.setText(name.replace("&", "&&") + " …")
        self.folder.setToolTip(plain_tip(f"Runs are saved in {folder}"))
        self.duration.setText(self._duration(overview) if overview else wording.UNKNOWN)

    def _duration(self, overview: Overview) -> str:
        try:
            job = self._job()
        except InputError:
            return wording.UNKNOWN
        if isinstance(job, Continuous):
            return "until stopped"
        mask_s = overview.mask_s_with(job.averages)
        if isinstance(job, TimeLapse) and not job.repeat:
            return f"{wording.duration(Exposure.duration_s(job, mask_s))} a frame"
        runs = f" for {job.runs} runs" if job.runs > 1 and type(job) is Exposure else ""
        limit = "up to " if job.until_uncertainty else ""
        return f"{limit}{wording.duration(job.duration_s(mask_s))}{runs}"
