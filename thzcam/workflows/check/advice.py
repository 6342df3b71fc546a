"""Which masks, how many, and how many readings of each give the best image in the time."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thzcam.acquisition.bench import MAX_AVERAGES
from thzcam.acquisition.masks.references import total_masks
from thzcam.optics.limits import MAX_MASK_PIXELS, MAX_MASKS

USUAL_PIXELS = 28 * 28
MOST_UNCERTAINTY = 0.3  # Of an image that is all guesswork.
GOOD_ENOUGH = 0.03  # Below this, the pixels' own coarseness sets the error, and time is wasted.
_FEWEST_MASKS, _MOST_MASKS_A_PIXEL = 48, 4  # Beyond that, new masks tell no more than repeats.
_WORTH_LEAVING = 0.85  # Bernoulli masks show faults best, so others must gain this much on them.
_AVERAGES = np.unique(np.geomspace(1, MAX_AVERAGES, 60).round().astype(int))
_LEAST_STEP_S = 5e-5  # What thzcam itself takes for a reading.
_CHOOSING_S = 0.02  # For each adaptive mask of the usual grid: benchmarks/masks.py.


class Law(NamedTuple):
    """An image's rms uncertainty: what too few masks leave, and what the noise adds."""

    sparse: float
    sparse_power: float
    sparse_grid_power: float
    noisy: float
    noisy_power: float
    noisy_grid_power: float

    def uncertainty(self, pixels: int, count: Any, snr: Any) -> Any:
        grid = pixels / USUAL_PIXELS
        sparse = self.sparse * (100 * grid**self.sparse_grid_power / count) ** self.sparse_power
        noise = 1000 * grid**self.noisy_grid_power / (snr * np.sqrt(count))
        both = np.hypot(sparse, self.noisy * noise**self.noisy_power)
        return both / np.hypot(1, both / MOST_UNCERTAINTY)


# Fitted to the true errors of two samples: `python benchmarks/weak_sources.py` prints them.
LAWS = {
    "bernoulli": Law(0.055, 0.311, 0.992, 0.057, 0.736, 1.019),
    "smooth": Law(0.05, 0.295, 0.553, 0.045, 0.549, 1.183),
    "adaptive": Law(0.045, 0.416, 1.209, 0.031, 0.577, 1.013),
}


@dataclass(frozen=True)
class RunAdvice:
    masks: str
    count: int
    averages: int
    uncertainty: float  # The rms to expect, of a transmission. Samples differ by a factor of two.
    duration_s: float

    @property
    def options(self) -> dict[str, Any]:
        """For `Camera.acquire`."""
        return {"masks": self.masks, "count": self.count, "averages": self.averages}

    def __str__(self) -> str:
        readings = "1 reading" if self.averages == 1 else f"{self.averages} readings"
        return (
            f"{self.count} {self.masks} masks with {readings} each take {self.duration_s:.3g} s, "
            f"and should give about ± {self.uncertainty:.2f}"
        )


@dataclass(frozen=True)
class Conditions:
    """Of a bench, with the sample that was in its beam."""

    pixels: int
    snr: float  # Of one reading under a half-open mask, as a coherent detector would have it.
    mask_s: float  # For a new mask with one reading,
    repeat_s: float  # and for each further reading.

    def best_run(self, seconds: float) -> RunAdvice:
        """The quickest run that is good enough, or else the best that fits in the time."""
        usual, *_ = runs = [self._best_of(family, seconds) for family in LAWS]
        in_time = (run for run in runs if run.duration_s <= max(seconds, usual.duration_s))
        best = min(in_time, key=lambda run: max(run.uncertainty, GOOD_ENOUGH))
        return best if best.uncertainty < _WORTH_LEAVING * usual.uncertainty else usual

    def _best_of(self, family: str, seconds: float) -> RunAdvice:
        """If none fits in the time, the shortest."""
        counts, averages = (each.ravel() for each in np.meshgrid(self._counts(), _AVERAGES))
        step_s = np.maximum(self.mask_s + (averages - 1) * self.repeat_s, averages * _LEAST_STEP_S)
        if family == "adaptive":
            step_s = step_s.clip(min=_CHOOSING_S * self.pixels / USUAL_PIXELS)
        durations_s = step_s * [total_masks(count) for count in counts]
        expected = LAWS[family].uncertainty(self.pixels, counts, self.snr * np.sqrt(averages))
        late_s = (durations_s - seconds).clip(min=0)
        best = np.lexsort((averages, durations_s, expected.clip(min=GOOD_ENOUGH), late_s))[0]
        return RunAdvice(
            family, *(x[best].item() for x in (counts, averages, expected, durations_s))
        )

    def _counts(self) -> list[int]:
        """Round numbers, which leave room for the references."""
        room = min(MAX_MASKS, MAX_MASK_PIXELS / self.pixels)
        most = max(min(_MOST_MASKS_A_PIXEL * self.pixels, 0.9 * room), _FEWEST_MASKS)
        return [int(float(f"{count:.2g}")) for count in np.geomspace(_FEWEST_MASKS, most, 80)]
