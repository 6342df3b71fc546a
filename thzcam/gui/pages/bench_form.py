"""The common settings of a bench file, as a form that reads and writes its text."""

import math
import re
from functools import partial
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from thzcam.gui.widgets.basics import Choice, Label, column, form, row, tipped
from thzcam.gui.widgets.numbers import parse_number
from thzcam.optics.model import Optics


class _Setting(NamedTuple):
    table: str
    key: str
    tip: str
    unit: str | None = None  # None for a word.
    when_absent: str = ""


_SETTINGS = {
    "Grid": _Setting("optics", "shape", "Rows × columns of a mask", "pixels"),
    "Pixel": _Setting("optics", "pixel_mm", "The side of a mask's pixel on the wafer", "mm"),
    "Wavelength": _Setting("optics", "wavelength_mm", "0.856 mm at 0.35 THz", "mm"),
    "Stand-off": _Setting("optics", "standoff_mm", "From the wafer to the sample", "mm"),
    "To detector": _Setting("optics", "detector_mm", "From the sample; inf behind a lens", "mm"),
    "Detection": _Setting("optics", "detection", "What the detector reads", None, "not stated"),
    "Chopped": _Setting("optics", "chopped", "What the chopper interrupts", None, "not stated"),
    "Holder": _Setting("optics", "holder", "What surrounds the sample", None, "not stated"),
    "Calibration": _Setting("optics", "calibration", "Overrides the values above", None, "none"),
    "Averages": _Setting("acquisition", "averages", "Readings for each mask", "", "1"),
    "Wait": _Setting("acquisition", "settle_ms", "After each mask", "ms", "automatic"),
    "Triggered at": _Setting(
        "acquisition", "rate_hz", "Masks a second, timed by the trigger cable", "Hz", "stepped"
    ),
}


class BenchForm(QWidget):
    edited = Signal(str, str, object)  # The table, the key, and the value or None.

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: self._field(setting) for name, setting in _SETTINGS.items()}
        rows: dict[str, Any] = dict(self.fields)
        for name, setting in _SETTINGS.items():
            self.fields[name].setAccessibleName(name)
            if setting.unit is not None:
                (unit := Label(setting.unit, "muted")).setFixedWidth(38)
                rows[name] = row(self.fields[name], unit)
        self.setLayout(column(form(rows), None))

    def show_settings(self, settings: dict[tuple[str, str], Any] | None) -> None:
        """None stands for a text that is not TOML just now."""
        self.setEnabled(settings is not None)
        if settings is None:
            return
        for name, setting in _SETTINGS.items():
            field, value = self.fields[name], settings.get((setting.table, setting.key))
            text = " × ".join(map(str, value)) if isinstance(value, list) else str(value)
            if isinstance(field, Choice):
                field.setCurrentIndex(0 if value is None else field.findText(text.lower()))
            elif _value(setting, field.text()) != value:  # What is being typed stays as it is.
                field.setText("" if value is None else text)

    def _field(self, setting: _Setting) -> Choice | QLineEdit:
        tell = partial(self.edited.emit, setting.table, setting.key)
        if setting.unit is None and (words := _words_for(setting.key)):
            choice = Choice((setting.when_absent, *words), setting.tip)
            choice.activated.connect(lambda index: tell(words[index - 1] if index else None))
            return choice
        field = tipped(QLineEdit(placeholderText=setting.when_absent), setting.tip)
        field.textEdited.connect(lambda text: tell(_value(setting, text)))
        return field


def _words_for(key: str) -> tuple[str, ...]:
    annotation = get_type_hints(Optics).get(key)
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _value(setting: _Setting, typed: str) -> object:
    if not (text := typed.strip()):
        return None
    return text if setting.unit is None else _number_or_pair(text)


def _number_or_pair(text: str) -> object:
    """What is no number stays text, for the check of the file to refuse."""
    if len(parts := re.split(r"[x×*;]", text.lower())) > 1:
        return [_number_or_pair(part.strip()) for part in parts]
    if text.isascii() and text.isdecimal() and len(text) < 16:
        return int(text)
    number = math.inf if text.lower() == "inf" else parse_number(text)
    return text if math.isnan(number) else number
