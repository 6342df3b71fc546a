"""The acquisition loop: fills a run file from its first missing reading."""

import math
from collections.abc import Callable
from contextlib import closing

from thzcam.acquisition.devices import Reading
from thzcam.acquisition.masks.sources import MaskSource
from thzcam.acquisition.masks.supply import MaskSupply
from thzcam.acquisition.meter import Meter
from thzcam.control import Control
from thzcam.errors import AcquisitionError, DeviceError
from thzcam.storage.run import Ending
from thzcam.storage.run_writer import RunWriter

OnReading = Callable[[int, Reading], object]
_CLOSING_REFERENCES = 2


def fill(
    writer: RunWriter,
    source: MaskSource | None,
    meter: Meter,
    position_mm: float | None,
    on_reading: OnReading | None,
    stop: Control,
) -> None:
    """Measure to the end or to a stop, and mark which it was."""
    assert writer.info.plan is not None
    stage_mm = math.nan if position_mm is None else position_mm
    masks = writer.masks.view()
    masks.flags.writeable = False
    writer.mark(Ending.NOT_YET)
    with closing(MaskSupply(writer, writer.info.plan, source)) as supply:
        prepared = writer.taken
        while writer.taken < writer.chosen or (not stop.stopped and supply.advance(stop)):
            index = writer.taken
            if index >= writer.chosen - _CLOSING_REFERENCES and supply.ending:
                stop = Control()  # So near the end, finish: drift is judged by these two.
            if stop.wait():
                break
            try:
                if index == prepared:
                    meter.modulator.prepare(masks[index : (prepared := writer.chosen)])
                reading = meter.measure(masks[index], stop)
            except (DeviceError, OSError) as error:
                raise _interrupted(error, writer) from error
            if reading is not None:
                writer.record(*reading, stage_mm)
                if on_reading:
                    on_reading(index, reading)
    ended = supply.ending if writer.taken == writer.chosen else None
    writer.mark(ended or Ending.STOPPED)


def _interrupted(error: Exception, writer: RunWriter) -> AcquisitionError:
    cause = str(error) if isinstance(error, DeviceError) else f"An instrument failed: {error!r}"
    return AcquisitionError(
        f"{cause.rstrip('.')}. That was on mask {writer.taken + 1} of {len(writer.masks)}; "
        f"{writer.taken} readings are saved.",
        f'To go on, run: thzcam resume "{writer.path}"',
    )
