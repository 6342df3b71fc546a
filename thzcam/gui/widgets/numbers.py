"""Number fields in which a point and a comma both mean the decimal sign, in every locale."""

import math
import re

from PySide6.QtCore import QLocale
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QDoubleSpinBox

from thzcam.errors import InputError


def parse_number(text: str) -> float:
    """NaN if it is not one."""
    is_number = re.fullmatch(r"\s*[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)\s*", text)
    return float(text.replace(",", ".")) if is_number else math.nan


def parse_numbers(text: str, what: str) -> tuple[float, ...]:
    numbers = tuple(parse_number(word) for word in text.replace(";", " ").split())
    if not numbers or any(map(math.isnan, numbers)):
        raise InputError(f"Write the {what} as numbers with semicolons between them: 10; 12.5; 15")
    return numbers


class NumberBox(QDoubleSpinBox):
    """No key is ever swallowed, since that turns 1.5 into 15. Text that won't do is taken back."""

    def __init__(
        self,
        value: float,
        limits: tuple[float, float],
        tip: str,
        *,
        unit: str = "",
        decimals: int = 0,
        step: float = 1,
        lowest_means: str = "",
    ) -> None:
        super().__init__(decimals=decimals, singleStep=step)
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        self.setSuffix(f" {unit}" if unit else "")
        self.setSpecialValueText(lowest_means)
        self.setRange(*limits)
        self.setValue(value)
        self.setToolTip(tip)

    def number(self) -> float:
        """The value, with whatever is still being typed."""
        self.interpretText()
        return self.value()

    def number_or_none(self) -> float | None:
        return None if (number := self.number()) == self.minimum() else number

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        fits = self.minimum() <= self.valueFromText(text) <= self.maximum()
        return (
            QValidator.State.Acceptable if fits else QValidator.State.Intermediate,
            text,
            position,
        )

    def fixup(self, text: str) -> str:
        return text  # Qt's own would strip commas, as separators of thousands.

    def valueFromText(self, text: str) -> float:
        if self.specialValueText() and text.strip() in ("", self.specialValueText()):
            return self.minimum()
        return parse_number(text.replace(self.suffix().strip(), ""))
