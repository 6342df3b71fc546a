"""`compare`: align two results, subtract them, and judge what is left."""

import numpy as np

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.results.comparing.alignment import Pose, find_pose
from thzcam.results.comparing.chance import Difference, Pixels
from thzcam.results.comparing.comparison import Comparison, Spot
from thzcam.results.data import UNCERTAINTY_OF, Image, MapName
from thzcam.results.grid import Grid
from thzcam.results.measuring.ensemble import Ensemble
from thzcam.results.result import Result
from thzcam.results.result_file import as_result
from thzcam.storage.files import StrPath
from thzcam.validation import NotNegative, checked


@checked()
def compare(
    good: Result | StrPath,
    other: Result | StrPath,
    of: MapName | None = None,
    *,
    align: bool = True,
    tolerance: NotNegative = 0.0,
) -> Comparison:
    """Where `other` differs from `good` beyond chance, and by more than `tolerance`.

    With no `of`, two plastic parts are shown by their thickness or phase, and a change in their
    transmission counts too. `align` allows for a part that lies a little shifted or turned.
    """
    good, other = as_result(good), as_result(other)
    names = _maps_to_compare(good, other, of)
    pairs = {
        n: (Ensemble.of(good, n, of_bench=False), Ensemble.of(other, n, of_bench=False))
        for n in names
    }
    shown, grid = names[0], other.grid
    pose = find_pose(*(each.values for each in pairs[shown])) if align else Pose()
    shift_mm = (pose.down_px * grid.pixel_mm, pose.across_px * grid.pixel_mm)
    corrections = [_moved(shift_mm, pose.turn_deg)] * (pose != Pose())
    warnings: list[str] = [
        Note(f"The {role} result: {warning}", getattr(warning, "kind", "unknown"))
        for role, result in (("good", good), ("other", other))
        for warning in result.warnings
    ]

    factor = _common_factor(pose.moved(good.image), other.image)
    relative = good.relative or other.relative
    if relative and "image" in names:
        text = f"The gain is unknown, so the good image was multiplied by {factor:.3f} to match."
        corrections.append(Note(text, "matched-level"))
    differences = {
        name: Difference.between(*pair, pose, factor if relative and name == "image" else 1.0)
        for name, pair in pairs.items()
    }
    changed, error, least_seen = differences[shown].judged(tolerance)
    for name in names[1:]:
        changed |= differences[name].judged(0.0)[0]
    if shown == "image" and changed.any() and not relative:
        matched = Difference.between(*pairs[shown], pose, factor)
        if abs(factor - 1) > 0.01 and not matched.judged(tolerance)[0].any():
            warnings.append(_brighter(factor))
    return Comparison(
        good=good,
        other=other,
        of=shown,
        difference=differences[shown].values,
        error=error,
        changed=changed,
        compared=differences[shown].compared,
        spots=_spots(changed, differences[shown].values, grid),
        shift_mm=shift_mm,
        turn_deg=pose.turn_deg,
        least_seen=least_seen,
        corrections=list(corrections),
        warnings=warnings,
    )


def _maps_to_compare(good: Result, other: Result, of: MapName | None) -> list[MapName]:
    """The one to show comes first."""
    if good.grid != other.grid:
        first, second = (f"{r.grid.shape} pixels of {r.grid.pixel_mm:g} mm" for r in (good, other))
        raise InputError(f"Only results on one grid can be compared, not {first} with {second}.")
    if (good.optics.detection == "bucket") != (other.optics.detection == "bucket"):
        raise InputError("One of these images is of the intensity, and the other of the amplitude.")
    of_both: list[MapName] = ["thickness_mm", "phase", "image"]
    leading = next(name for name in of_both if name in good.maps and name in other.maps)
    names: list[MapName] = [of] if of else list(dict.fromkeys([leading, of_both[-1]]))
    for role, result in (("good", good), ("other", other)):
        for name in names:
            if not np.isfinite(result.required_map(name)).all():
                raise InputError(f"The {role} result's {name} has pixels that are not numbers.")
            if UNCERTAINTY_OF[name] not in result.maps:
                raise InputError(
                    f"The {role} result, by {result.method}, has no uncertainty, so a change "
                    "cannot be told from chance. Reconstruct it with the default method."
                )
    return names


def _common_factor(good: Image, other: Image) -> float:
    """By how much most of the lit area is brighter in `other`."""
    lit = (good > 0.3 * good.max()) & (other > 0.3 * other.max())
    return float(np.median(other[lit] / good[lit])) if lit.any() else 1.0


def _spots(changed: Pixels, difference: Image, grid: Grid) -> list[Spot]:
    from skimage.measure import label, regionprops

    spots = [
        Spot(
            tuple(grid.points_mm(group.centroid).tolist()),
            float(group.area) * grid.pixel_mm**2,
            float(max(difference[*group.coords.T], key=abs)),
        )
        for group in regionprops(label(changed))
    ]
    return sorted(spots, key=lambda spot: -spot.area_mm2)


def _moved(shift_mm: tuple[float, float], turn_deg: float) -> Note:
    return Note(
        f"The other part lies shifted by y = {shift_mm[0]:+z.2f} mm, x = {shift_mm[1]:+z.2f} mm "
        f"and turned by {turn_deg:+z.1f}°. The good one was moved to match.",
        "aligned",
    )


def _brighter(factor: float) -> Note:
    return Note(
        f"The other image is {factor:.3f} times as bright throughout, and differs in nothing else. "
        "The source may have changed: take an empty-beam reference before each part.",
        "common-level",
    )
