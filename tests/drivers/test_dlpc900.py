import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam_drivers.dlpc900 import DLPC900
from thzcam_drivers.dlpc900.images import encode
from thzcam_drivers.layout import Layout, Tiles
from thzcam_sim.emulators.dlpc900.images import decode


def test_encoding_is_that_of_ti_s_guide():
    left_half = Tiles(np.array([[[1, 0]]]), np.array([3]), np.array([960, 960]))
    image = encode(left_half, range(1920), copy_rows=True)
    assert image[:12] == b"Spld" + bytes.fromhex("8007 0300 18000000")
    assert image[48:] == bytes.fromhex("C007000001 C007000000 0001800F 0001800F 000100 000000")


def test_decoder_takes_literals_partial_copies_and_row_ends():
    data = bytes.fromhex("0002 000001 010000 01 000002 0000  000102 01 000003 0000  000100")
    header = (b"Spld\3\0\2\0" + len(data).to_bytes(4, "little")).ljust(25, b"\0") + b"\2"
    rows = decode(header.ljust(48, b"\0") + data)
    assert np.array(rows).tolist() == [[1, 65536, 2], [1, 65536, 3]]


@given(st.integers(1, 24), st.integers(1, 60), st.booleans(), st.integers(0, 3), st.integers(0, 99))
def test_images_decode_to_their_patterns(count, cell_px, copy_rows, turns, seed):
    layout = Layout(cell_px=(2, cell_px), origin_px=(seed % 3, seed), quarter_turns=turns)
    tiles = layout.light(bernoulli((3, 5), count, seed), (12, 400))
    halves = [decode(encode(tiles, range(at, at + 200), copy_rows)) for at in (0, 200)]
    planes = np.hstack(halves) >> np.arange(count)[:, None, None] & 1
    expected = tiles.values.repeat(tiles.heights_px, 1).repeat(tiles.widths_px, 2)
    assert np.array_equal(planes, expected)


@pytest.mark.parametrize(("batch", "uploads"), [(400, 1), (25, 2), (1, 34)])
def test_masks_go_up_in_batches(served, connect, assert_on_own_masks, tmp_path, batch, uploads):
    bench = served(timeout_s=10, tables={"modulator": {"batch": batch}})
    bench.instruments["modulator"].firmware = 4 if batch == 1 else 6
    assert_on_own_masks(connect(bench).acquire(tmp_path / "run.h5", 30), bench)
    assert bench.instruments["modulator"].uploads == uploads


def test_dlp9000_gets_a_half_on_each_controller(served, connect, assert_on_own_masks, tmp_path):
    bench = served()
    bench.instruments["modulator"].dmd_type = 2
    assert_on_own_masks(connect(bench).acquire(tmp_path / "run.h5", 5), bench)


def test_old_firmware_is_told_to_do_without_batches(served):
    bench = served()
    bench.instruments["modulator"].firmware = 4
    with pytest.raises(thzcam.DeviceError, match="batch = 1"):
        thzcam.Camera.open(bench.path)


def test_usb_carries_the_same_reports_after_a_report_id(served, monkeypatch):
    bench, replies, pending = served(), [], bytearray()

    def write(report):
        assert (len(report), report[0]) == (65, 0)
        pending[:] = bench.instruments["modulator"].receive(
            bytes(pending) + report[1:], replies.append
        )
        return 65

    opened = []
    device = SimpleNamespace(
        open=lambda *ids: opened.append(ids),
        write=write,
        read=lambda size, timeout_ms: list(replies.pop(0)),
        close=opened.clear,
    )
    monkeypatch.setitem(sys.modules, "hid", SimpleNamespace(device=lambda: device))
    modulator, mask = DLPC900(), bernoulli((28, 28), 1)[0]
    modulator.show(mask)
    assert opened == [(0x0451, 0xC900)]
    assert np.array_equal(bench.beam.virtual.mask, mask)
    modulator.close()
    assert not opened
