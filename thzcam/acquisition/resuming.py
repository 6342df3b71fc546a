"""Whether a run can go on with the bench as it is now."""

import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from thzcam.acquisition.bench import Bench
from thzcam.errors import InputError, SettingsChangedError
from thzcam.optics.model import Optics
from thzcam.optics.travel import SAME_PLACE_MM
from thzcam.storage.calibration import Calibration
from thzcam.storage.run import Change, Run, Settings

_CHOPPER_WANDER = 0.02  # A wait can hold one period of it, and so wanders no further.


def stored_bench(run: Run) -> Bench:
    """The bench that a run was started on."""
    info = run.info
    if not info.bench_text:
        raise InputError(f"{run.path} holds no bench file.", "Name one with --bench.")
    bench = Bench.parse(info.bench_text, Path(info.bench_folder), use_calibration=False)
    if bench.travel and run.position_mm is not None:
        bench = replace(bench, travel=replace(bench.travel, reference_mm=run.position_mm))
    # The run holds what it needs of its calibration, whose file may have changed or gone since.
    calibration = Calibration(
        optics=run.optics,
        errors=dict(info.calibration_errors),
        warnings=list(info.calibration_warnings),
        uuid=info.calibration_uuid,
        time=info.calibration_time,
    )
    known = calibration if info.calibration_uuid else None
    return replace(bench, optics=run.optics, calibration=known, may_import=False)


def check_unfinished(run: Run) -> None:
    if run.complete or run.info.plan is None:
        raise InputError(f"{run.path} is complete: there is nothing to resume.")


def change_since(run: Run, optics: Optics, settings: Settings, accepted: bool) -> Change | None:
    """How the bench differs from when `run` was last on it, which is refused unless `accepted`."""
    if run.optics.shape != optics.shape:
        raise InputError(
            f"{run.path} has masks of shape {run.optics.shape}, but this bench {optics.shape}."
        )
    last = run.info.changes[-1] if run.info.changes else None
    differences = _optics_differences(last.optics if last else run.optics, optics) + [
        f"{device} {key} was {old}, is {new}"
        for device, table in (last or run.info).settings.items()
        for key, old in table.items()  # A newer driver may record more.
        if not _same(key, old, new := settings.get(device, {}).get(key))
    ]
    if not differences:
        return None
    if not accepted:
        raise SettingsChangedError(
            f"The settings have changed since {run.path} was started: {'; '.join(differences)}.",
            "Set them back, or resume with --accept-changes (accept_changes=True).",
        )
    now = datetime.now().astimezone().isoformat()
    return Change(int(run.taken.sum()), now, tuple(differences), optics, settings)


def _optics_differences(old: Optics, new: Optics) -> list[str]:
    pairs = old.differences(new)
    for name in ("standoff_mm", "detector_mm"):
        before_mm, now_mm = getattr(old, name), getattr(new, name)
        if not math.isclose(before_mm, now_mm, abs_tol=SAME_PLACE_MM):
            pairs[name] = round(before_mm, 3), round(now_mm, 3)
    return [f"optics {name} was {before}, is {now}" for name, (before, now) in pairs.items()]


def _same(key: str, old: Any, new: Any) -> bool:
    measured = key == "wait_s" or (key.endswith("_hz") and key != "rate_hz")
    if measured and isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=_CHOPPER_WANDER)
    return bool(old == new) or repr(old) == repr(new)  # NaN is not equal to itself.
