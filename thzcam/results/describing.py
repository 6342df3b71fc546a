"""Says what a run, calibration, result or series file holds, without reading a run's masks."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from thzcam.optics.model import Optics
from thzcam.results.result_file import load_result
from thzcam.results.series.series import load_series
from thzcam.storage.calibration import load_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import kind_of
from thzcam.storage.run import Ending, Flag, Role
from thzcam.storage.run_file import read_header
from thzcam.validation import checked

Facts = list[tuple[str, str]]

_ENDINGS = {
    Ending.NOT_YET: "not finished: still running, or interrupted (see thzcam resume)",
    Ending.FINISHED: "finished",
    Ending.STOPPED: "stopped by the user (see thzcam resume)",
    Ending.GOOD_ENOUGH: "finished early, as good enough",
}


@checked()
def record_of(path: StrPath) -> dict[str, Any]:
    """What a file holds, but for its arrays, as numbers, text, lists and tables."""
    kind = kind_of(path) or "run"  # Opening it as a run says what is wrong with it.
    record: dict[str, Any] = {"file": str(path), "kind": kind}
    if kind == "calibration":
        calibration = load_calibration(path)
        return record | vars(calibration) | {"optics": calibration.optics.settings()}
    if kind == "result":
        result = load_result(path)
        shown = {"maps": list(result.maps), "rms_uncertainty": result.rms_uncertainty}
        return record | result.facts() | shown | {"summary": result.summary()}
    if kind == "series":
        series = load_series(path)
        return record | series.facts() | {"maps": list(series[0].maps), "summary": series.summary()}
    return record | _run_record(path)


@checked()
def describe(path: StrPath) -> Facts:
    """Labelled lines of text."""
    record = record_of(path)
    facts = {"calibration": _calibration, "result": _result, "series": _result}.get(
        record["kind"], _run
    )(record)
    return [("File", f"{path} ({record['kind']})")] + [fact for fact in facts if fact[1]]


def _run_record(path: StrPath) -> dict[str, Any]:
    header = read_header(path)
    status, roles, values, times_s, segments = (
        header.columns[name] for name in ("status", "roles", "intensities", "times_s", "segments")
    )
    taken, usable = status != 0, (status == Flag.TAKEN) & np.isfinite(values)
    left_out = {str(f.name).lower(): np.sum(status & f > 0) for f in Flag if f != Flag.TAKEN}
    left_out["nan"] = np.sum((status == Flag.TAKEN) & ~usable)
    timed_s = times_s[taken & np.isfinite(times_s)]
    return vars(header.info) | {
        "ending": header.ending.name.lower(),
        "count": len(taken),
        "taken": int(taken.sum()),
        "references": int(np.sum(taken & (roles != Role.CODING))),
        "left_out": {why: int(count) for why, count in left_out.items() if count},
        "range": (values[usable].min(), values[usable].max()) if usable.any() else None,
        "duration_s": float(np.ptp(timed_s)) if len(timed_s) else None,
        "resumed": int(segments.max(initial=0)),
        "optics": header.optics.settings(),
    }


def _run(run: dict[str, Any]) -> Facts:
    return [
        ("Sample", run["sample"]),
        ("Notes", run["notes"]),
        ("Index", run["refractive_index"] and f"{run['refractive_index']:g}"),
        ("State", _ENDINGS[Ending[run["ending"].upper()]]),
        ("Readings", "{taken} of {count} taken, {references} of them references".format(**run)),
        ("Left out", ", ".join(f"{count} {why}" for why, count in run["left_out"].items())),
        (
            "Range",
            run["range"] and "{:.4g} to {:.4g} {}".format(*run["range"], run["units"]).strip(),
        ),
        ("Masks", run["plan"] and _table(vars(run["plan"]))),
        ("Started", run["start_time"]),
        ("Duration", "" if run["duration_s"] is None else f"{run['duration_s']:.1f} s"),
        ("Resumed", f"{run['resumed']} times" if run["resumed"] else ""),
        *(
            ("Changed", f"from reading {change.first_reading + 1}: {'; '.join(change.differences)}")
            for change in run["changes"]
        ),
        *_optics(run["optics"]),
        *((device.capitalize(), _table(table)) for device, table in run["settings"].items()),
        ("Calibration", run["calibration_uuid"]),
        ("Series", run["series"]),
        *([(plan.kind.capitalize(), _table(vars(plan)))] if (plan := run["series_plan"]) else []),
        ("UUID", run["uuid"]),
    ]


def _calibration(fit: dict[str, Any]) -> Facts:
    return [
        ("Made", fit["time"]),
        *_optics(fit["optics"]),
        ("Std. errors", _table(fit["errors"])),
        ("Stage", "" if fit["stage_mm"] is None else f"{fit['stage_mm']:g} mm"),
        *(("Warning", warning) for warning in fit["warnings"]),
        ("Runs", ", ".join(fit["run_uuids"])),
        ("UUID", fit["uuid"]),
    ]


def _result(result: dict[str, Any]) -> Facts:
    return [
        ("Sample", result["sample"]),
        ("Image", result["summary"]),
        ("Maps", ", ".join(result["maps"])),
        ("Settings", _table(result["settings"])),
        *_optics(result["optics"]),
        *(("Corrected", correction) for correction in result["corrections"]),
        *(("Warning", warning) for warning in result["warnings"]),
        ("Runs", ", ".join(result["run_uuids"])),
    ]


def _optics(settings: Mapping[str, Any]) -> Facts:
    """The geometry, and whatever differs from an ideal bench."""
    optics = Optics.from_settings(settings)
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
    return "; ".join(
        f"{name} = {_value(value)}" for name, value in table.items() if value is not None
    )


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        if any(isinstance(item, list | tuple) for item in value):
            return "a map"
        return f"({', '.join(map(_value, value))})"
    return f"{value:.5g}" if isinstance(value, float | complex) else str(value)
