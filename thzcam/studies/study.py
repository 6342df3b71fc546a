"""What every study is made of: trials that each give rows of a table, and figures of that table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

Row = dict[str, Any]  # Numbers, names, and pictures as nested lists, which stay out of the CSV.
Pictures = Mapping[str, NDArray[np.float32]]  # For each data set, (count, 28, 28) in [0, 1].


class StudyTrial(Protocol):
    """A piece of work whose fields, and nothing else, settle its outcome."""

    def run(self) -> list[Row]: ...


@dataclass(frozen=True)
class Study:
    trials: Callable[[bool, Pictures], Sequence[StudyTrial]]  # From `quick` and the test pictures.
    figures: Mapping[str, Callable[[list[Row]], Figure]]  # By the ending of the file's name.
    uses_pictures: bool = False


def where(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))


def mean(rows: Iterable[Row], column: str) -> float:
    return float(np.mean([row[column] for row in rows]))


def as_lists(picture: NDArray[Any]) -> Any:
    return picture.astype(float).round(4).tolist()


def gaussian_matrix(rows: int, cols: int, rng: np.random.Generator) -> NDArray[np.complex64]:
    """Independent circular Gaussian entries of unit variance, made with no temporary copy."""
    parts = rng.standard_normal((rows, 2 * cols), np.float32)
    parts *= np.float32(0.5**0.5)
    return parts.view(np.complex64)


def upright(x: NDArray[Any]) -> NDArray[np.float64]:
    """The real image in x, whose unknown global phase is chosen to make its sum positive."""
    return np.asarray((x / (np.sign(x.sum()) or 1)).real)


def cos2(estimate: NDArray[Any], truth: NDArray[Any]) -> float:
    norms = np.linalg.norm(estimate) * np.linalg.norm(truth)
    return float(abs(np.vdot(estimate, truth) / (norms or 1)) ** 2)
