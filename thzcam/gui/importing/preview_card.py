"""What would be read: the columns, the readings and the first masks; or what is in doubt."""

import numpy as np
from PySide6.QtCore import Signal

from thzcam.gui.backend.imports import MASKS_SHOWN, ImportSummary
from thzcam.gui.importing.option_fields import in_the_form_s_words
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Choice, Label, row
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.table import TextTable
from thzcam.gui.widgets.thumbnail import Thumbnail
from thzcam.storage.importing import ChoiceError


class PreviewCard(Card):
    answered = Signal(str, object)  # An option, and its value.

    def __init__(self, theme: Theme) -> None:
        self.message, self.answers = Label(wrap=True), Choice((), "Choose what is meant")
        self.columns = TextTable(theme, ("Found", "First values"), 1)
        self.trace, self._asked = CurvePlot(theme, "Mask"), ""
        self.masks = [
            Thumbnail(theme, f"Mask {index + 1}", "White transmits") for index in range(MASKS_SHOWN)
        ]
        parts = self.message, self.answers, self.columns, self.trace, row(*self.masks)
        super().__init__("What is read", *parts)
        for place, share in ((3, 3), (4, 4), (5, 3)):
            self.body.setStretch(place, share)
        self.answers.setPlaceholderText("Choose…")
        self.answers.activated.connect(
            lambda: self.answered.emit(self._asked, self.answers.currentData())
        )
        self.show_summary(ImportSummary())

    def show_summary(self, summary: ImportSummary) -> None:
        self.answers.clear()
        if isinstance(error := summary.error, ChoiceError):
            self._asked = error.option
            self.message.say(in_the_form_s_words(error.question), "warning")
            for value, label in error.choices.items():
                self.answers.addItem(label, value)
        elif error:
            self.message.say(in_the_form_s_words(str(error)), "bad")
        else:
            self.message.say(summary.account, "good")
        self.answers.setVisible(self.answers.count() > 0)
        self.columns.fill(
            [
                (label, ("; ".join(f"{value:.5g}" for value in values), "muted"))
                for _, label, values in summary.columns
            ]
        )
        self.trace.show_units("Signal", summary.units)
        self.trace.draw(*summary.trace)
        for view in self.masks:
            view.clear()
        if summary.first_masks is not None:
            for view, mask in zip(self.masks, summary.first_masks, strict=False):
                view.draw(np.clip(mask, 0, 1))
