"""Splits text into cells, at the separator that leaves its numbers whole.

General sniffers take a decimal comma for a separator, since it too is on every line.
"""

import csv
import re
from collections import Counter
from itertools import pairwise

from thzcam.errors import InputError
from thzcam.storage.importing.options import ChoiceError
from thzcam.storage.importing.text.notation import MARKS, is_missing, is_number, tidy, unit_of

_SEPARATORS = (";", "\t", "|", ",", " ")  # The first also stands for a file of one column.
_SAMPLE_LINES, _SAMPLE_SIGNS = 200, 2000
_ONLY_A_FRACTION = re.compile(r"^-0,|[, ]0\d|,\d+[eE]|^[^, ]*$")


def split(line: str, separator: str) -> list[str]:
    """The cells of one line. A stray quote cannot swallow the lines after it."""
    if separator == " ":
        line = re.sub(r" (?=[(\[])", "", re.sub(r"[ \t]+", " ", line.strip()))  # As in "X (V)".
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # One cell longer than any number.
        return [tidy(line)]
    return [tidy(cell) for cell in cells]


def find_separator(lines: list[str], decimal: str | None) -> str:
    votes = Counter[str]()
    for line in lines[:: len(lines) // _SAMPLE_LINES + 1] + lines[-3:]:
        if len(line) > _SAMPLE_SIGNS:
            line = re.sub(r"[;\t|, ][^;\t| ]{0,40}$", "", line[:_SAMPLE_SIGNS])
        digits = {each: _digits_in_numbers(line, each) for each in _SEPARATORS}
        if most := max(digits.values()):
            votes.update(
                {each: most**2 // len(line) + 1 for each in digits if digits[each] == most}
            )
    best = [each for each in _SEPARATORS if votes[each] >= 0.9 * max(votes.values(), default=0)]
    if best[0] == ";":
        for sign in (each for each in ", " if each in best):
            if _divides_columns(lines, sign, decimal):
                return sign
    return best[0]


def _digits_in_numbers(line: str, separator: str) -> int:
    return sum(map(str.isdigit, "".join(filter(is_number, split(line, separator)))))


def _divides_columns(lines: list[str], sign: str, decimal: str | None) -> bool:
    """Whether lines such as `3,141` or `3 141` hold two numbers rather than one."""
    cells = enumerate(map(tidy, lines))
    numbers = {row: c.removesuffix(unit_of(c)).strip() for row, c in cells if is_number(c)}
    divided = [row for row, number in numbers.items() if sign in number]
    if not divided or sign == decimal:
        return False
    firsts = [numbers[row].partition(sign)[0] for row in divided]
    steps = [a.isdigit() and b == str(int(a) + 1) for a, b in pairwise(firsts) if len(a) < 9]
    if sum(steps) > max(1, 0.8 * len(steps)):
        return True
    if any(_ONLY_A_FRACTION.search(number) for number in numbers.values()):
        return False
    if sign == "," and decimal == ".":
        return True
    above = [line for line in lines[: min(numbers)] if not is_missing(line.strip())]
    if above and (sign == "," or sign not in above[-1].strip()):
        names = split(above[-1], sign)
        if all(len(name.split("(")[0].split()) == 1 for name in names):  # A header, not a title.
            return len(names) > 1
    question = (
        f"In line {divided[0] + 1}, {numbers[divided[0]]} may be one number or two columns, and no "
        "line above names each column in one word."
    )
    raise ChoiceError(question, "decimal", MARKS) if sign == "," else InputError(question)
