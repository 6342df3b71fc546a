"""The run as it is taken: its progress, the mask, and the trace of readings."""

import time

from thzcam.gui import wording
from thzcam.gui.backend.run_progress import RunProgress
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, Progress, column, row
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.thumbnail import Thumbnail
from thzcam.workflows.jobs import Continuous, TimeLapse
from thzcam.workflows.queue import Entry, State

_TOO_MANY_DIGITS = 5000  # The numbers on a narrow axis would run into each other.


class RunWatch:
    """`progress`, `masks_card` and `trace_card` are for the page to place."""

    def __init__(self, theme: Theme) -> None:
        self.bar, self.count, self.left = Progress(), Label().yielding(), Label(look="muted")
        texts = row(self.count, self.left)
        texts.setStretch(0, 1)
        self.progress = column(self.bar, texts)
        self.commanded = Thumbnail(theme, "Commanded", "The latest mask. White transmits.")
        self.at_scene = Thumbnail(theme, "At the scene", "Its amplitude after the stand-off")
        self.masks_card = Card("Mask", row(self.commanded, self.at_scene))
        self.trace, self.doubtful = (
            CurvePlot(theme, "Mask"),
            Label(tip="Overloaded, unlocked or not a number"),
        )
        self.trace_card = Card("Readings", self.trace, beside=(None, self.doubtful))
        self.clear()

    def clear(self) -> None:
        self.bar.show_steps(0, 1)
        self.count.setText("")
        self.left.setText("")
        self.doubtful.hide()
        self.trace.draw()
        self.commanded.clear()
        self.at_scene.clear()

    def show(self, entry: Entry, run: RunProgress, progress: tuple[int, int], units: str) -> None:
        self.commanded.draw(run.mask)
        self.at_scene.draw(run.at_scene)
        self.trace.show_units("Signal", units)
        per = 1000 if run.total >= _TOO_MANY_DIGITS else 1
        self.trace.show_across("Mask" if per == 1 else "Mask (thousands)")
        self.trace.axes.setXRange(0, run.total / per, padding=0.01)
        self.trace.draw(run.places / per, run.signal)
        self.doubtful.say(f"{run.doubtful} left out" if run.doubtful else "", "warning")

        done, total = progress
        job, running = entry.job, entry.state == State.RUNNING
        endless = isinstance(job, Continuous) or (isinstance(job, TimeLapse) and not job.repeat)
        whole = done if entry.state == State.GOOD_ENOUGH else total
        self.bar.show_steps(*((run.taken, run.total) if endless else (done, whole)))
        self.count.setText(f"{done} saved" if endless else f"{done} of {whole} saved")
        if not running:
            self.left.setText(entry.state.value)
        elif run.next_due_s:
            self.left.setText(f"next in {wording.duration(run.next_due_s - time.time())}")
        elif isinstance(job, Continuous):
            self.left.setText("until stopped")
        elif isinstance(job, TimeLapse):
            self.left.setText(
                f"frame: {wording.duration((run.total - run.taken) * run.mask_s)} left"
            )
        else:
            self.left.setText(f"{wording.duration((total - done) * run.mask_s)} left")
