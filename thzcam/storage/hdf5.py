"""Opens an HDF5 file for reading, so that no damage in it makes the library hang."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py

from thzcam.storage.files import StrPath

SIGNATURE = b"\x89HDF\r\n\x1a\n"

# From the HDF5 File Format Specification, III.E. Strings lie in a global heap, with no checksum.
_HEAP_SIGNATURE = b"GCOL\x01"
_HEAP_HEADER = struct.Struct("<8xQ")  # The size of the whole collection.
_OBJECT_HEADER = struct.Struct("<H6xQ")  # An object's index, which is 0 for free space; its size.
_EMPTY_SECTOR = bytes(512)


@contextmanager
def open_hdf5(path: StrPath) -> Iterator[h5py.File]:
    """Through a stream of its own, HDF5 takes no lock and shares no cache with other readers."""
    with _HeapCheckingStream(io.FileIO(path)) as stream, h5py.File(stream) as file:
        yield file


class _HeapCheckingStream(io.BufferedReader):
    """HDF5 steps through a heap by its objects' sizes, for ever if one is 0. So look first."""

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        if bytes(memoryview(buffer)[: len(_HEAP_SIGNATURE)]) == _HEAP_SIGNATURE:
            end = self.seek(0, io.SEEK_END)
            self.seek(start)
            (size,) = _HEAP_HEADER.unpack(self.read(_HEAP_HEADER.size))
            if not (_HEAP_HEADER.size <= size <= end - start) or not _is_whole(
                self.read(size - _HEAP_HEADER.size)
            ):
                raise OSError("its text is corrupt")
            self.seek(start + count)
        return count


def _is_whole(objects: bytes) -> bool:
    place = 0
    while place + _OBJECT_HEADER.size <= len(objects):
        index, size = _OBJECT_HEADER.unpack_from(objects, place)
        if index == 0:  # Free space comes last, and its size counts its header.
            return bool(place + size == len(objects))
        start, place = place, place + _OBJECT_HEADER.size + size + -size % 8
        if objects.find(_EMPTY_SECTOR, start, place) >= 0:
            return False
    return place <= len(objects)
