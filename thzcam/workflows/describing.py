"""Says what a run, calibration or result file holds, without reading a run's masks."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from thzcam.optics.model import Optics
from thzcam.results.result_file import load_result
from thzcam.storage.calibration import load_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import kind_of, open_entry, read_value
from thzcam.storage.run import Ending, Flag, Role
from thzcam.storage.run_file import FORMAT_VERSION, PATHS

Facts = list[tuple[str, str]]

_ENDINGS = {
    Ending.NOT_YET: "not finished: still running, or interrupted (see thzcam resume)",
    Ending.FINISHED: "finished",
    Ending.STOPPED: "stopped by the user (see thzcam resume)",
    Ending.GOOD_ENOUGH: "finished early, as good enough",
}


def describe(path: StrPath) -> Facts:
    """Labelled lines of text."""
    kind = kind_of(path) or "run"  # Opening it as a run says what is wrong with it.
    facts = {"calibration": _calibration, "result": _result}.get(kind, _run)(path)
    return [("File", f"{path} ({kind})")] + [(label, text) for label, text in facts if text]


def _run(path: StrPath) -> Facts:
    with open_entry(path, "run", FORMAT_VERSION) as entry:
        status, roles, values, times_s, segments = (
            entry[PATHS[name]][()]
            for name in ("status", "roles", "intensities", "times_s", "segments")
        )
        taken, usable = status != 0, (status == Flag.TAKEN) & np.isfinite(values)
        references = np.sum(taken & (roles != Role.CODING))
        left_out = {f.name: np.sum(status & f > 0) for f in Flag if f != Flag.TAKEN}
        left_out["NaN"] = np.sum((status == Flag.TAKEN) & ~usable)
        units = entry[PATHS["intensities"]].attrs["units"]
        span = f"{values[usable].min():.4g} to {values[usable].max():.4g}" if usable.any() else ""
        timed_s = times_s[taken & np.isfinite(times_s)]
        return [
            ("Sample", read_value(entry["sample/name"])),
            ("Notes", read_value(entry["sample/description"])),
            ("State", _ENDINGS[Ending(entry[PATHS["ending"]][()])]),
            ("Readings", f"{taken.sum()} of {len(taken)} taken, {references} of them references"),
            ("Left out", ", ".join(f"{n} {str(why).lower()}" for why, n in left_out.items() if n)),
            ("Range", span and f"{span} {units}".strip()),
            ("Masks", _table(read_value(entry["plan"])) if "plan" in entry else ""),
            ("Started", read_value(entry["start_time"])),
            ("Duration", f"{np.ptp(timed_s):.1f} s" if len(timed_s) else ""),
            ("Resumed", f"{segments.max()} times" if segments.any() else ""),
            *_optics(Optics.from_settings(read_value(entry["optics"]))),
            *(
                (k.capitalize(), _table(v))
                for k, v in read_value(entry["instrument/settings"]).items()
            ),
            ("Calibration", read_value(entry["calibration_identifier"])),
            ("Series", read_value(entry["series/identifier"])),
            ("UUID", read_value(entry["entry_identifier"])),
        ]


def _calibration(path: StrPath) -> Facts:
    calibration = load_calibration(path)
    return [
        ("Made", calibration.time),
        *_optics(calibration.optics),
        ("Std. errors", _table(calibration.errors)),
        ("Stage", "" if calibration.stage_mm is None else f"{calibration.stage_mm:g} mm"),
        *(("Warning", warning) for warning in calibration.warnings),
        ("Runs", ", ".join(calibration.run_uuids)),
        ("UUID", calibration.uuid),
    ]


def _result(path: StrPath) -> Facts:
    result = load_result(path)
    return [
        ("Sample", result.sample),
        ("Image", result.summary()),
        ("Maps", ", ".join(result.maps)),
        ("Settings", _table(result.settings)),
        *_optics(result.optics),
        *(("Corrected", correction) for correction in result.corrections),
        *(("Warning", warning) for warning in result.warnings),
        ("Runs", ", ".join(result.run_uuids)),
    ]


def _optics(optics: Optics) -> Facts:
    """The geometry, and whatever differs from an ideal bench."""
    rows, cols = optics.shape
    special = {
        item.name: value
        for item in fields(optics)
        if item.default not in (MISSING, value := getattr(optics, item.name))
    }
    geometry = (
        f"{rows} x {cols} pixels of {optics.pixel_mm:g} mm, wavelength {optics.wavelength_mm:g} "
        f"mm, stand-off {optics.standoff_mm:g} mm, detector at {optics.detector_mm:g} mm"
    )
    return [("Geometry", geometry), ("Optics", _table(special))]


def _table(table: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} = {_value(value)}" for name, value in table.items())


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_value, value))})"
    return f"{value:.5g}" if isinstance(value, float | complex) else str(value)
