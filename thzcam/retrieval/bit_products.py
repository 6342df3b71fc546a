"""Products with a matrix of bits, by table look-up (Arlazarov, Dinic, Kronrod and Faradzev, 1970).

Eight values have 256 sums of subsets. With those in a table, a byte of the matrix costs one
addition, and one vector register adds four complex products at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from thzcam.compiling import compiled
from thzcam.control import checkpoint
from thzcam.retrieval.threads import on_all_cores

Bits = NDArray[np.uint8]  # (words, rows, 4): each row's bits, in words of four bytes.
Complexes = NDArray[np.complex64]

_WORD, _AT_ONCE = 32, 4  # The tables of one word then fill a core's fastest cache of 32 kB.
_TILE = 8192  # Rows, whose sums stay in the next cache while the words stream past.


def by_rows(matrix: NDArray[Any]) -> Bits:
    checkpoint()
    packed = np.packbits(matrix, axis=1, bitorder="little")
    spare = np.zeros((len(packed), -packed.shape[1] % 4), np.uint8)
    return np.hstack([packed, spare]).view(np.uint32).T.copy()[..., None].view(np.uint8)


def by_columns(matrix: NDArray[Any]) -> Bits:
    """As `by_rows` of the transpose, which would take ten times as long."""
    packed = np.zeros((-(-len(matrix) // _WORD) * 4, matrix.shape[1]), np.uint8)
    for bit in range(8):
        checkpoint()
        rows = matrix[bit::8].view(np.uint8)
        packed[: len(rows)] |= rows * np.uint8(1 << bit)
    return np.stack([packed[byte::4] for byte in range(4)], axis=-1)


def times(bits: Bits, values: NDArray[Any]) -> Complexes:
    """(batch, columns) -> (batch, rows)."""
    values = np.ascontiguousarray(values, np.complex64)
    out = np.empty((len(values), bits.shape[1]), np.complex64)
    on_all_cores(bits.shape[1], bits.size, _look_up, bits, values, out)
    return out


@compiled()
def _look_up(bits: Bits, values: Complexes, out: Complexes, start: int, stop: int) -> None:
    tables = np.zeros((4 * 256, _AT_ONCE), np.complex64)
    for first in range(0, len(values), _AT_ONCE):
        count = min(_AT_ONCE, len(values) - first)
        lanes = np.zeros((len(bits) * _WORD, _AT_ONCE), np.complex64)
        for lane in range(count):
            for column in range(values.shape[1]):
                lanes[column, lane] = values[first + lane, column]
        for top in range(start, stop, _TILE):
            sums = np.zeros((min(_TILE, stop - top), _AT_ONCE), np.complex64)
            for word in range(len(bits)):
                _add_word(sums, bits[word, top:], lanes[word * _WORD :], tables)
            for lane in range(count):
                for row in range(len(sums)):
                    out[first + lane, top + row] = sums[row, lane]


@compiled()
def _add_word(sums: Complexes, word: Bits, lanes: Complexes, tables: Complexes) -> None:
    for place in range(_WORD):
        table, size = 256 * (place // 8), 1 << place % 8
        for known in range(table, table + size):
            _add(tables, known + size, lanes, place, tables, (known,))
    for row in range(len(sums)):
        a, b, c, d = word[row, 0], word[row, 1], word[row, 2], word[row, 3]
        _add(sums, row, sums, row, tables, (a + 0, b + 256, c + 512, d + 768))


@intrinsic  # type: ignore[untyped-decorator]
def _add(_: Any, out: Any, i: Any, first: Any, j: Any, table: Any, rows: Any) -> Any:
    """out[i] = first[j] + the sum of table[rows]. Numba leaves so short a loop unvectorised."""
    signature = types.void(out, types.intp, first, types.intp, table, rows)

    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), 2 * _AT_ONCE)

        def address(argument: int, row: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, given[argument])
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        total = builder.load(address(2, given[3]), align=4)
        for row in cgutils.unpack_tuple(builder, given[5]):
            total = builder.fadd(total, builder.load(address(4, row), align=4))
        builder.store(total, address(0, given[1]), align=4)

    return signature, build
