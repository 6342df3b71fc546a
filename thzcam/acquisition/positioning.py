"""Moves the stage within its limits, and knows the stand-off at each position."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from thzcam.acquisition.bench import Bench, Travel
from thzcam.acquisition.connecting import driver_of
from thzcam.acquisition.devices import Stage
from thzcam.control import Control, Stop
from thzcam.errors import InputError, StageElsewhereError
from thzcam.optics.model import Optics
from thzcam.optics.travel import SAME_PLACE_MM
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.validation import Finite, checked


class Positioner:
    """A stage, or none. Without `travel` it stays where it is, and `optics` hold there."""

    def __init__(self, optics: Optics, stage: Stage | None, travel: Travel | None) -> None:
        self.optics, self._stage, self.travel = optics, stage, travel
        self._measuring = False

    def position_mm(self) -> float | None:
        return None if self._stage is None else self._stage.position_mm()

    def optics_at(self, position_mm: float | None) -> Optics:
        if position_mm is None or self.travel is None:
            return self.optics
        return self.travel.axis(self.optics).optics_at(position_mm)

    @checked()
    def position_for(self, standoff_mm: Finite) -> float:
        """The position that gives a stand-off, refused if it is beyond the limits."""
        position_mm = self._movable()[1].axis(self.optics).position_mm(standoff_mm)
        self.check(position_mm)
        return position_mm

    def reaches(self, position_mm: float) -> bool:
        try:
            self.check(position_mm)
        except InputError:
            return False
        return True

    @checked()
    def move_to(self, position_mm: Finite, stop: Stop = None) -> None:
        """Return on arrival. A stop halts the move, or forestalls it, and raises `StoppedError`."""
        self.check(position_mm)
        with (stage := self._free_stage()).halted_by(Control(stop)):
            stage.move_to(position_mm)

    @checked()
    def home(self, stop: Stop = None) -> None:
        stage, (lowest, highest) = self._free_stage(), self._movable()[1].limits_mm
        if not lowest <= stage.home_mm <= highest:
            raise InputError(
                f"Homing takes the stage to {stage.home_mm:g} mm, outside the bench's limits of "
                f"{lowest:g} to {highest:g} mm. Nothing was moved. Clear the way, and widen "
                "limits_mm while you home it."
            )
        with stage.halted_by(Control(stop)):
            stage.home()

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        """Refuse to move, since a run has one stand-off."""
        self._measuring = True
        try:
            yield
        finally:
            self._measuring = False

    def return_to(self, run: Run, may_move: bool, stop: Stop) -> float | None:
        """See that the stage is where `run` was started, and return its position."""
        now_mm, then_mm = self.position_mm(), run.position_mm
        if (
            now_mm is None
            or then_mm is None
            or math.isclose(now_mm, then_mm, abs_tol=SAME_PLACE_MM)
        ):
            return now_mm
        if not may_move:
            raise StageElsewhereError(
                f"The stage is at {now_mm:.3f} mm, but {run.path} was started at {then_mm:.3f} mm.",
                "Move it back, or resume with --move-stage (move_stage=True).",
            )
        self.move_to(then_mm, stop)
        return self.position_mm()

    def check(self, position_mm: float) -> None:
        """Refuse a position that the stage may not be sent to."""
        self._movable()[1].check(position_mm)
        self.optics_at(position_mm)  # The sample may not run into the wafer or the detector.

    def _free_stage(self) -> Stage:
        if self._measuring:
            raise InputError("The stage cannot move in the middle of a run. Stop the run first.")
        return self._movable()[0]

    def _movable(self) -> tuple[Stage, Travel]:
        if self._stage is None or self.travel is None:
            raise InputError("This needs a stage with limits: add a [stage] to the bench file.")
        return self._stage, self.travel


@contextmanager
def open_stage(source: StrPath) -> Iterator[Positioner]:
    """Connect to the stage of a bench file, and to nothing else."""
    bench = Bench.load(source)
    with closing(driver_of(bench, "stage").from_bench(bench, "stage")) as stage:
        yield Positioner(bench.optics, stage, bench.travel)
