"""A form for a table of values, each of which may be left out."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from thzcam.gui.widgets.basics import Choice, Label, column, form, row, tipped
from thzcam.gui.widgets.numbers import parse_number


class FormRow(NamedTuple):
    key: Any
    tip: str
    unit: str | None = None  # None for text, and "" for a plain number.
    when_absent: str = ""
    annotation: Any = None  # One that allows only certain words, or is `bool`, gives a list.

    @property
    def choices(self) -> dict[str, object]:
        kinds = (self.annotation, *get_args(self.annotation))
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        return {"yes": True, "no": False} if self.annotation is bool else {w: w for w in words}


class ValueForm(QWidget):
    edited = Signal(object, object)  # The key, and the value or None.

    def __init__(self, rows: Mapping[str, FormRow]) -> None:
        super().__init__()
        self._rows, self.fields = rows, {name: self._field(each) for name, each in rows.items()}
        parts: dict[str, Any] = dict(self.fields)
        for name, field in self.fields.items():
            field.setAccessibleName(name)
            if unit := rows[name].unit:
                (label := Label(unit, "muted")).setFixedWidth(38)
                parts[name] = row(field, label)
        self.setLayout(column(form(parts), None))

    def show_values(self, values: Mapping[Any, Any]) -> None:
        for name, each in self._rows.items():
            field, value = self.fields[name], values.get(each.key)
            if isinstance(field, Choice):
                word = value.lower() if isinstance(value, str) else value
                field.setCurrentIndex(0 if value is None else field.findData(word))
            elif _value(each, field.text()) != value:  # What is being typed stays as it is.
                parts = value if isinstance(value, list | tuple) else [value]
                field.setText("" if value is None else " × ".join(map(str, parts)))

    def _field(self, each: FormRow) -> Choice | QLineEdit:
        if each.choices:
            choice = Choice([each.when_absent], each.tip)
            for word, value in each.choices.items():
                choice.addItem(word, value)
            choice.activated.connect(lambda: self.edited.emit(each.key, choice.currentData()))
            return choice
        field = tipped(QLineEdit(placeholderText=each.when_absent), each.tip)
        field.textEdited.connect(lambda text: self.edited.emit(each.key, _value(each, text)))
        return field


def _value(each: FormRow, typed: str) -> object:
    """What is no number, nor a list of them, stays text: it is a name, or will be refused."""
    if not (text := typed.strip()) or each.unit is None:
        return text or None
    numbers = [_number(part.strip()) for part in re.split(r"[x×*;]", text.lower())]
    if any(map(math.isnan, numbers)):
        return text
    return numbers if len(numbers) > 1 else numbers[0]


def _number(text: str) -> float:
    if text.isascii() and text.isdecimal() and len(text) < 16:  # A float holds so many digits.
        return int(text)
    return math.inf if text == "inf" else parse_number(text)
