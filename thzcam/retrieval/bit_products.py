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
Lanes = NDArray[np.float32]  # (rows, 8)

_WORD, _AT_ONCE = 32, 4  # The tables of one word then fill a core's fastest cache of 32 kB.
_TILE = 8192  # Rows, whose sums stay in the next cache while the words stream past.


def in_words(packed: NDArray[np.uint8]) -> Bits:
    """From (rows, bytes), in which the lowest bit of a byte comes first."""
    checkpoint()
    whole = np.zeros((len(packed), -(-packed.shape[1] // 4) * 4), np.uint8)
    whole[:, : packed.shape[1]] = packed
    return whole.view(np.uint32).T.copy()[..., None].view(np.uint8)


def times(bits: Bits, values: Complexes) -> Complexes:
    """(batch, columns) -> (batch, rows)."""
    (words, rows, _), parts = bits.shape, []
    for first in range(0, len(values), _AT_ONCE):
        some = values[first : first + _AT_ONCE]
        lanes, sums = (np.zeros((n, _AT_ONCE), np.complex64) for n in (words * _WORD, rows))
        lanes[: some.shape[1], : len(some)] = some.T
        on_all_cores(rows, bits.size, _look_up, bits, lanes.view(np.float32), sums.view(np.float32))
        parts.append(sums[:, : len(some)].T)
    return np.concatenate(parts) if len(parts) > 1 else np.ascontiguousarray(parts[0])


@compiled()
def _look_up(bits: Bits, values: Lanes, sums: Lanes, start: int, stop: int) -> None:
    tables = np.zeros((4 * 256, 2 * _AT_ONCE), np.float32)
    for top in range(start, stop, _TILE):
        for word in range(len(bits)):
            for place in range(_WORD):
                table, size = 256 * (place // 8), 1 << place % 8
                for known in range(table, table + size):
                    _add(tables, known + size, values, word * _WORD + place, tables, (known,))
            tile = bits[word, top : min(top + _TILE, stop)]
            for row in range(len(tile)):
                a, b, c, d = tile[row, 0], tile[row, 1], tile[row, 2], tile[row, 3]
                _add(sums, top + row, sums, top + row, tables, (a + 0, b + 256, c + 512, d + 768))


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
