"""Whether a run can go on with the bench as it is now."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thzcam.acquisition.bench import Bench
from thzcam.errors import InputError, SettingsChangedError
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, reporting
from thzcam.storage.run import Run
from thzcam.storage.run_file import load
from thzcam.storage.run_lock import sole_writer

Settings = Mapping[str, Mapping[str, Any]]
_FIXED_OPTICS = ("pixel_mm", "wavelength_mm", "detection", "chopped", "holder")  # Never fitted.
_CHOPPER_WANDER = 0.02


def stored_bench(run: Run) -> Bench:
    """The bench that a run was started on."""
    if not run.info.bench_text:
        raise InputError(f"{run.path} holds no bench file. Name one with --bench.")
    # The run holds its calibration's values, so that file may have gone since.
    return Bench.parse(run.info.bench_text, Path(run.info.bench_folder), use_calibration=False)


def load_unfinished(path: StrPath) -> Run:
    """A run that can be resumed. Ask before connecting, which would disturb one that is running."""
    check_unfinished(run := load(path))
    with reporting(f"write to {path}"), sole_writer(Path(path)):
        return run


def check_unfinished(run: Run) -> None:
    if run.complete or run.info.plan is None:
        raise InputError(f"{run.path} is complete: there is nothing to resume.")


def check_resumable(run: Run, optics: Optics, settings: Settings, accept_changes: bool) -> None:
    check_unfinished(run)
    if run.optics.shape != optics.shape:
        raise InputError(
            f"{run.path} has masks of shape {run.optics.shape}, but this bench {optics.shape}."
        )
    changes = _changes(_with_optics(run.info.settings, run.optics), _with_optics(settings, optics))
    if changes and not accept_changes:
        raise SettingsChangedError(
            f"The settings have changed since {run.path} was started: {'; '.join(changes)}.",
            "Set them back, or resume with --accept-changes (accept_changes=True).",
        )


def _with_optics(settings: Settings, optics: Optics) -> Settings:
    return {**settings, "optics": {name: getattr(optics, name) for name in _FIXED_OPTICS}}


def _changes(before: Settings, now: Settings) -> list[str]:
    changes = []
    for device in sorted({*before, *now}):
        old, new = before.get(device, {}), now.get(device, {})
        changes += [
            f"{device} {key} was {old.get(key)}, is {new.get(key)}"
            for key in sorted({*old, *new})
            if not _same(key, old.get(key), new.get(key))
        ]
    return changes


def _same(key: str, old: Any, new: Any) -> bool:
    if key.endswith("_hz") and old and new:  # Measured, not set.
        return math.isclose(old, new, rel_tol=_CHOPPER_WANDER)
    return bool(old == new)
