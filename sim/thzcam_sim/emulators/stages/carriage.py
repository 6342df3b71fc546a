"""The moving part of an emulated stage."""

import time

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.instrument import TextInstrument

TRAVEL_MM = 300.0


class Carriage(TextInstrument):
    """It starts homed, where the virtual bench has it, and catches up whenever it is asked."""

    def __init__(self, beam: Beam) -> None:
        super().__init__(beam)
        self.speed_mm_per_s = 100.0
        self.position_mm = self._goal_mm = beam.virtual.position_mm
        self.homed, self.homing, self.moving, self.stalled = True, False, False, False
        self._will_stall, self._updated_s = False, time.monotonic()

    def answer(self, request: bytes) -> bytes:
        self._catch_up()
        return super().answer(request)

    def set_off(self, goal_mm: float, homing: bool = False) -> None:
        self.count_events()
        self.moving, self.homing, self._will_stall = True, homing, self.suffers("stall")
        self._goal_mm = (self.position_mm + goal_mm) / 2 if self._will_stall else goal_mm

    def halt(self) -> None:
        self.moving = self.homing = False
        with self.beam.changing() as virtual:  # Not on the way, which would slow every reply.
            virtual.move_to(self.position_mm)

    def _catch_up(self) -> None:
        now_s = time.monotonic()
        reach_mm, self._updated_s = self.speed_mm_per_s * (now_s - self._updated_s), now_s
        if not self.moving:
            return
        left_mm = self._goal_mm - self.position_mm
        if abs(left_mm) > reach_mm:
            self.position_mm += reach_mm if left_mm > 0 else -reach_mm
        else:
            self.position_mm, self.stalled = self._goal_mm, self._will_stall
            self.homed |= self.homing and not self.stalled
            self.halt()
