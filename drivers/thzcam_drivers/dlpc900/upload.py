"""The messages that put a sequence of patterns into a DLPC900, in the order of its guide."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from thzcam.control import checkpoint
from thzcam_drivers.dlpc900.images import PLANES, encode
from thzcam_drivers.dlpc900.link import HidCommand, Message
from thzcam_drivers.layout import Tiles

FOR_EVER = 0  # As the number of patterns to show.
_IMAGE_COMMANDS = (
    (HidCommand.IMAGE_START, HidCommand.IMAGE_DATA),
    (HidCommand.SECOND_IMAGE_START, HidCommand.SECOND_IMAGE_DATA),
)
_ONE_BIT_ALL_LEDS = 0x70  # Never cleared, with no dark time: steady light.
_CHUNK_BYTES = 504


class PatternExposure(NamedTuple):
    """How each pattern of a sequence is shown."""

    time_us: int
    trigger_bit: int  # Byte 9 of an entry, which switches TRIG_OUT_2.
    for_ever: bool  # Or else one pass.


def upload(
    patterns: Tiles, exposure: PatternExposure, halves: int, copy_rows: bool
) -> Iterator[Message]:
    count, time_us = len(patterns.values), exposure.time_us.to_bytes(3, "little")
    for index in range(count):
        checkpoint()
        image, plane = divmod(index, PLANES)
        fields = time_us, _ONE_BIT_ALL_LEDS, exposure.trigger_bit, image | plane << 11
        yield HidCommand.TABLE_ENTRY, struct.pack("<H3sB3xBH", index, *fields)
    yield HidCommand.TABLE_SIZE, struct.pack("<HI", count, FOR_EVER if exposure.for_ever else count)
    width = int(patterns.widths_px.sum()) // halves
    for first in reversed(range(0, count, PLANES)):  # The controller wants this order.
        planes = patterns._replace(values=patterns.values[first : first + PLANES])
        for half, (start, data) in enumerate(_IMAGE_COMMANDS[:halves]):
            encoded = encode(planes, range(half * width, (half + 1) * width), copy_rows)
            yield start, struct.pack("<HI", first // PLANES, len(encoded))
            for at in range(0, len(encoded), _CHUNK_BYTES):
                checkpoint()
                chunk = encoded[at : at + _CHUNK_BYTES]
                yield data, struct.pack("<H", len(chunk)) + chunk
