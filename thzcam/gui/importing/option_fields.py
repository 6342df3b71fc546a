"""The options of an import as the rows of a form, and its messages in that form's words."""

import re
from typing import get_type_hints

from thzcam.gui.widgets.value_form import FormRow
from thzcam.storage.importing import ImportOptions

_A_COLUMN = "by its name, or its number from 1"
_TIPS = {
    "column": f"The readings, or a lock-in's X: {_A_COLUMN}",
    "quadrature": f"A lock-in's Y: {_A_COLUMN}",
    "units": "Such as V, or dBm, which is turned into power",
    "decimal": "The decimal sign",
    "sheet": "Of a workbook",
    "sort_by": f"An index, file name or time that gives the masks' order: {_A_COLUMN}",
    "keep_order": "The rows are in the masks' order, whatever their columns say",
    "pairs": "Each mask was also shown as its negative",
    "negative": f"The readings of the negatives: {_A_COLUMN}",
    "samples_per_mask": "Of a raw trace",
    "skip_samples": "Of a raw trace, before the first mask",
    "trigger": f"What cuts a raw trace: {_A_COLUMN}",
    "edge": "Of the trigger",
    "unsettled": "The share of each mask's samples that is dropped",
    "variable": "The masks, in a file that holds several arrays",
    "flatten": "Along what a flattened mask runs",
    "crop": "Where in a frame the mask lies: top; left; height; width",
    "grey": "The masks' shades are meant",
    "signed": "What blocks counts as -1: each reading is a difference",
    "count": "Only so many of the masks were shown",
    "seed": "Of a random family of masks",
}


def _label(option: str) -> str:
    return re.sub("[-_]", " ", option).capitalize()


OPTION_ROWS = {
    _label(name): FormRow(name, _TIPS.get(name, ""), None if kind == str | None else "", "", kind)
    for name, kind in get_type_hints(ImportOptions).items()
}


def in_the_form_s_words(message: str) -> str:
    """A flag such as --sort-by becomes “Sort by”."""

    def named(flag: re.Match[str]) -> str:
        return f"“{_label(flag[1])}”" if _label(flag[1]) in OPTION_ROWS else flag[0]

    return re.sub(r"--([a-z]+(?:-[a-z]+)*)", named, message)
