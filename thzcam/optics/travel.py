"""From a stage's position to the stand-off, and back."""

from dataclasses import dataclass

from thzcam.errors import InputError
from thzcam.optics.model import Optics

SAME_PLACE_MM = 0.005  # What a stage repeats to, and far below a wavelength.


@dataclass(frozen=True)
class StageAxis:
    """A stage that carries the sample along the beam. `optics` hold at `reference_mm`."""

    optics: Optics
    reference_mm: float
    direction: int  # -1 if the stand-off shrinks as the position grows.

    def standoff_mm(self, position_mm: float) -> float:
        return self.optics.standoff_mm + self.direction * (position_mm - self.reference_mm)

    def position_mm(self, standoff_mm: float) -> float:
        return self.reference_mm + self.direction * (standoff_mm - self.optics.standoff_mm)

    def optics_at(self, position_mm: float) -> Optics:
        """Refuses a position that would put the sample beyond the wafer."""
        if (standoff_mm := self.standoff_mm(position_mm)) < -SAME_PLACE_MM:
            raise InputError(
                f"At the stage position {position_mm:g} mm the stand-off would be {standoff_mm:g} "
                "mm. Check reference_mm and direction in [stage]."
            )
        return self.optics.at_standoff(max(standoff_mm, 0.0))
