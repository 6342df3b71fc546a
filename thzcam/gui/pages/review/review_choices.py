"""How to reconstruct a stored run: the method, the calibration, the reference and the focus."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QSlider

from thzcam.gui.backend.images import ImageChoices
from thzcam.gui.pages.image_fields import index_field, method_field, reference_field
from thzcam.gui.widgets.basics import Card, Choice, Label, form, row, tipped
from thzcam.gui.widgets.file_choice import FileChoice
from thzcam.gui.widgets.numbers import NumberBox
from thzcam.optics.limits import MAX_MASKS
from thzcam.results.measuring.regions import Outline
from thzcam.workflows.catalogue import Listing

_SCENES = {"automatic": "auto", "amplitude only": "real", "amplitude and phase": "complex"}
# Which of two is the good one, by the order in which they were taken.
_PAIRS = {"compare; earlier is good": 0, "compare; later is good": 1, "solve together": None}
FILM_KINDS = {"time-lapse", "recording"}
_FOCUS_STEP_MM, _FOCUS_REACH_MM = 0.05, 5.0


class ReviewChoices(Card):
    changed = Signal()

    def __init__(self) -> None:
        self.method, self.index = method_field(), index_field("as recorded")
        self.pair = Choice(_PAIRS, "What to do with the two that are selected")
        self.every = NumberBox(
            0, (0, MAX_MASKS), "Readings in a frame", step=50, lowest_means="automatic"
        )
        self.scene = Choice(
            _SCENES, "Stencils only absorb; plastics, paper and ceramics delay the wave"
        )
        self.calibration = FileChoice(
            {"as recorded": None}, "Calibration", "The model of the bench to use"
        )
        self.reference = reference_field()
        self.automatic = tipped(QCheckBox("automatic"), "Search for the stand-off")
        self.focus = tipped(QSlider(Qt.Orientation.Horizontal), "The stand-off to solve for, in mm")
        self._focus_mm = Label()
        self._rows = form(
            {
                "Two runs": self.pair,
                "Method": self.method,
                "A frame of": self.every,
                "Calibration": self.calibration,
                "Reference": self.reference,
                "Scene": self.scene,
                "Refr. index": self.index,
                "Focus": row(self.automatic, None, self._focus_mm),
            }
        )
        super().__init__("Reconstruction", self._rows, self.focus)
        for signal in (
            self.method.currentIndexChanged,
            self.scene.currentIndexChanged,
            self.index.valueChanged,
            self.every.valueChanged,
            self.automatic.clicked,
            self.pair.activated,
            self.calibration.changed,
            self.reference.changed,
        ):
            signal.connect(self.changed)
        self.focus.valueChanged.connect(self._focus_by_hand)
        self.centre_focus(10.0)

    def chosen(self) -> ImageChoices:
        return ImageChoices(
            self.method.currentText(),
            self.calibration.value(),
            _SCENES[self.scene.currentText()],
            self.index.number_or_none(),
            None if self.automatic.isChecked() else self.focus.value() * _FOCUS_STEP_MM,
            self.reference.value(),
        )

    def good_one(self) -> int | None:
        """Its place among the two that are to be compared. None if there is no comparison."""
        return _PAIRS[self.pair.currentText()] if self._rows.isRowVisible(self.pair) else None

    def start_on(self, listings: Sequence[Listing]) -> None:
        """Forget what was set for other runs. Two samples are compared."""
        kinds = {listing.kind for listing in listings}
        self._rows.setRowVisible(self.pair, len(listings) == 2)
        for field in (self.method, self.reference):
            self._rows.setRowVisible(field, not kinds & FILM_KINDS)
        self._rows.setRowVisible(self.every, "recording" in kinds)
        self.pair.setCurrentIndex(0 if len({each.sample for each in listings}) > 1 else 2)
        if isinstance(self.reference.value(), Outline):  # It may not be open in another sample.
            self.reference.reset()
        for box in (self.index, self.every):
            with QSignalBlocker(box):
                box.setValue(box.minimum())
        if listings:
            self.centre_focus(listings[0].standoffs_mm[0])

    def centre_focus(self, standoff_mm: float) -> None:
        """Go back to automatic focus, with the slider round a stand-off."""
        self.automatic.setChecked(True)
        self.focus.blockSignals(True)
        ends_mm = max(0, standoff_mm - _FOCUS_REACH_MM), standoff_mm + _FOCUS_REACH_MM
        self.focus.setRange(*(round(end_mm / _FOCUS_STEP_MM) for end_mm in ends_mm))
        self.focus.setValue(round(standoff_mm / _FOCUS_STEP_MM))
        self.focus.blockSignals(False)
        self._focus_mm.setText(f"{standoff_mm:.2f} mm")

    def _focus_by_hand(self, steps: int) -> None:
        self.automatic.setChecked(False)
        self._focus_mm.setText(f"{steps * _FOCUS_STEP_MM:.2f} mm")
        self.changed.emit()
