"""How far to trust an image: its uncertainty, warnings and corrections."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from thzcam.gui import wording
from thzcam.gui.widgets.basics import Card, Label, Part, column, row, scrolling
from thzcam.results.result import Result


class Notes(QWidget):
    """Warnings, and below them corrections."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings, self.corrections = Label(wrap=True), Label(wrap=True)
        for label in (self.warnings, self.corrections):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(column(scrolling(self.warnings, self.corrections, None)))
        self.show_notes()

    def show_notes(self, warnings: Sequence[str] = (), corrections: Sequence[str] = ()) -> None:
        self.warnings.say("\n\n".join(warnings), "warning")
        self.corrections.say("\n\n".join(f"Corrected: {text}" for text in corrections), "plain")


class Verdict(Card):
    def __init__(self, *parts: Part) -> None:
        self.state, self.notes = Label(), Notes()
        self.uncertainty = Label(
            look="figure", tip="The rms over the image of the transmission's standard deviation"
        )
        self.facts = Label(look="muted", wrap=True)
        figure = row(self.uncertainty, Label("rms uncertainty", "muted"), None)
        super().__init__(
            "Result", figure, self.facts, *parts, self.notes, beside=(None, self.state)
        )
        self.body.setStretchFactor(self.notes, 1)
        self.show_result(None)

    def show_result(self, result: Result | None, *, final: bool = True) -> None:
        rms = result.rms_uncertainty if result else None
        self.uncertainty.setText(wording.UNKNOWN if rms is None else f"± {rms:.3f}")
        if result is None:
            self.state.say("No image", "plain")
            self.facts.setText("")
            self.notes.show_notes()
            return
        sample = " ".join(result.sample[:80].split())
        facts = f"{result.readings_used} readings · stand-off {result.optics.standoff_mm:.2f} mm"
        self.facts.setText(f"{sample}\n{facts}".strip())
        self.notes.show_notes(result.warnings, result.corrections)
        if result.warnings:
            self.state.say(wording.counted(len(result.warnings), "warning"), "warning")
        else:
            self.state.say(*(("No warnings", "good") if final else ("Unchecked preview", "busy")))
