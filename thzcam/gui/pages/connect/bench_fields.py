"""The common settings of a bench, as the rows of a form. Each key is a table and a key in it."""

from typing import get_type_hints

from thzcam.gui.widgets.value_form import FormRow
from thzcam.optics.model import Optics


def _optics(key: str, tip: str, unit: str | None = None) -> FormRow:
    return FormRow(("optics", key), tip, unit, "not stated", get_type_hints(Optics)[key])


OPTICS_ROWS = {
    "Grid": _optics("shape", "Rows × columns of a mask", "pixels"),
    "Pixel": _optics("pixel_mm", "The side of a mask's pixel on the wafer", "mm"),
    "Wavelength": _optics("wavelength_mm", "0.856 mm at 0.35 THz", "mm"),
    "Stand-off": _optics("standoff_mm", "From the wafer to the sample", "mm"),
    "To detector": _optics("detector_mm", "From the sample; inf behind a lens", "mm"),
    "Detection": _optics("detection", "What the detector reads; coherent unless it is stated"),
    "Chopped": _optics("chopped", "What the chopper interrupts"),
    "Holder": _optics("holder", "What surrounds the sample"),
}
BENCH_ROWS = OPTICS_ROWS | {
    "Calibration": FormRow(("optics", "calibration"), "Overrides the values above", None, "none"),
    "Averages": FormRow(("acquisition", "averages"), "Readings for each mask", "", "1"),
    "Wait": FormRow(("acquisition", "settle_ms"), "After each mask", "ms", "automatic"),
    "Triggered at": FormRow(
        ("acquisition", "rate_hz"), "Masks a second, timed by the trigger cable", "Hz", "stepped"
    ),
    "Confirm": FormRow(
        ("acquisition", "confirm"), "Check each triggered batch for slips", None, "not stated", bool
    ),
}
