"""The choices for reconstruction that the steps Acquire and Review share."""

from thzcam.gui.widgets.basics import Choice
from thzcam.gui.widgets.file_choice import FileChoice
from thzcam.gui.widgets.numbers import NumberBox
from thzcam.retrieval.methods import METHODS


def method_field() -> Choice:
    return Choice(METHODS, "deepinit-pnp is the default; deepinit is DeepInit as published")


def index_field(when_lowest: str) -> NumberBox:
    tip = (
        "The sample's refractive index, which turns phase into thickness in mm (polyethylene: 1.53)"
    )
    return NumberBox(1, (1, 20), tip, decimals=3, step=0.01, lowest_means=when_lowest)


def reference_field() -> FileChoice:
    tip = "The run of the empty beam that the image is relative to"
    return FileChoice({"latest empty beam": "latest", "none": None}, "Empty beam", tip)
