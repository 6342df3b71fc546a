"""The options that `reconstruct` and `film` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from thzcam.retrieval.methods import DEVICES

PriorOption = Annotated[str | None, Option(help="A shipped network or a trained file.")]
CalibrationOption = Annotated[Path | None, Option(help="A file from thzcam calibrate.")]
SceneOption = Annotated[str, Option(help="auto, real (a stencil) or complex (plastic).")]
RefractiveIndexOption = Annotated[float | None, Option(help="Turns phase into thickness.")]
StandoffOption = Annotated[float | None, Option(help="Set the focus by hand.")]
DeviceOption = Annotated[str, Option(help=", ".join(DEVICES))]
SchedulerOption = Annotated[str | None, Option(help="A Dask scheduler's address.")]
