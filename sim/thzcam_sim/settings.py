"""The table `[sim]` of a bench file."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]


@dataclass(frozen=True)
class SimSettings:
    """What is on the virtual bench, and how it falls short of the ideal."""

    scene: str = "stencil"  # A name from `scenes.SCENES`, or a picture.
    shift_mm: tuple[float, float] = (0.0, 0.0)
    rotation_deg: float = 0.0  # Anticlockwise as displayed.
    speed_mm_per_reading: tuple[float, float] = (0.0, 0.0)  # The sample slides to and fro.
    snr: Positive = 300.0  # The mean reading under half-open masks over the noise.
    seed: Annotated[int, Field(ge=0)] = 0
    mask_time_ms: Annotated[float, Field(ge=0)] = 0.0  # Above 0 runs in real time.
    phase_deg: float = 0.0  # Of the signal in the lock-in's X-Y plane.
    drift: float = 0.0  # By how much the source's power grows as it warms up.
    drift_readings: Positive = 130.0  # The time constant of that.
    lag: Share = 0.0  # How much of the previous reading lingers.
    spike_rate: Share = 0.0
    echo: tuple[float, float] = (0.0, 0.0)  # The complex amplitude of a round trip to the sample.
    ripple: Share = 0.0  # By how much the beam's field strays from a Gaussian, rms.
    ripple_seed: Annotated[int, Field(ge=0)] = 0
    optics: dict[str, Any] = field(default_factory=dict)  # Where the truth differs from [optics].
    turn_deg_per_reading: float = 0.0  # It spins about its middle.
    swing_deg: float = 0.0  # It swings so far to each side, like a pendulum,
    swing_readings: Positive = 800.0  # with this period.
    drying_readings: Positive = 4000.0  # The time constant with which the leaf loses its water.
