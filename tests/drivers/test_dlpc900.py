import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.control import Control
from thzcam.errors import StoppedError
from thzcam.optics.masks import bernoulli
from thzcam_drivers.dlpc900 import DLPC900
from thzcam_drivers.dlpc900.images import encode
from thzcam_drivers.layout import Layout, Tiles
from thzcam_sim.emulators.dlpc900.images import decode

MASK = bernoulli((28, 28), 1)[0]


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
    bench.instruments["modulator"].firmware = (4, 0, 0) if batch == 1 else (6, 0, 0)
    assert_on_own_masks(connect(bench).acquire(tmp_path / "run.h5", 30), bench)
    assert bench.instruments["modulator"].memory.uploads == uploads


@pytest.mark.parametrize(
    ("dmd_type", "name", "fastest_hz"),
    [(2, "DLP9000", 9524), (3, "DLP670S", 10_000), (4, "DLP500YX", 16_129), (5, "DLP5500", 10_638)],
)
def test_each_dmd_gets_images_of_its_own_size(served, connect, dmd_type, name, fastest_hz):
    bench = served(tables={"modulator": {"cell_px": 20}})
    emulator = bench.instruments["modulator"]
    emulator.dmd_type, emulator.cell_px = dmd_type, 20
    (modulator := connect(bench).modulator).show(MASK)
    assert np.array_equal(bench.beam.virtual.mask, MASK)
    assert name in modulator.identity()
    assert round(modulator.fastest_hz()) == fastest_hz


def test_old_firmware_is_told_to_do_without_batches(served):
    bench = served()
    bench.instruments["modulator"].firmware = (4, 1, 0)
    with pytest.raises(thzcam.DeviceError, match="batch = 1"):
        thzcam.Camera.open(bench.path)


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_any_mode_is_left_with_no_block_of_mirrors_frozen(served, connect, mode):
    bench = served()
    bench.instruments["modulator"].firmware, bench.instruments["modulator"].mode = (5, 0, 0), mode
    connect(bench).modulator.show(MASK)
    assert np.array_equal(bench.beam.virtual.mask, MASK)


def test_sequencer_s_error_is_reported(served, connect):
    with pytest.raises(thzcam.DeviceError, match="sequencer of the DLPC900"):
        connect(served("modulator:sequencer")).modulator.show(MASK)


def test_wafer_is_left_dark(served, connect):
    camera = connect(bench := served())
    camera.modulator.show(MASK)
    camera.close()
    emulator = bench.instruments["modulator"]
    assert (emulator.running, emulator.idle_since_s) == (False, None)
    last = emulator.memory.sequence()
    assert not emulator.memory.lit(last, 1, np.arange(1080), np.arange(1920)).any()


def test_idle_mode_is_left_on_for_three_seconds(served, connect, monkeypatch):
    bench = served(tables={"modulator": {"idle_on_close": True}})
    connect(bench).close()
    emulator = bench.instruments["modulator"]

    def let_pass(seconds):
        emulator.idle_since_s -= seconds

    with monkeypatch.context() as patched:
        patched.setattr(time, "sleep", let_pass)
        modulator = connect(bench).modulator
    modulator.show(MASK)
    assert np.array_equal(bench.beam.virtual.mask, MASK)


def test_stop_ends_an_upload_and_the_next_mask_is_still_right(served, connect):
    modulator = connect(bench := served()).modulator
    modulator.prepare(masks := bernoulli((28, 28), 100))
    control = Control(lambda: bench.instruments["modulator"].memory.uploads)
    with pytest.raises(StoppedError), control.in_force():
        modulator.show(masks[0])
    modulator.show(masks[1])
    assert np.array_equal(bench.beam.virtual.mask, masks[1])


def test_usb_carries_the_same_reports_on_interface_0(served, monkeypatch):
    bench, replies, pending = served(), [], bytearray()

    def write(report):
        assert (len(report), report[0]) == (65, 0)  # The report's id goes first.
        pending[:] = bench.instruments["modulator"].receive(
            bytes(pending) + report[1:], replies.append
        )
        return 65

    opened = []
    device = SimpleNamespace(
        open_path=opened.append,
        write=write,
        read=lambda size, timeout_ms: list(replies.pop(0)),
        close=opened.clear,
    )
    present = {(0x0451, 0xC900): [{"interface_number": n, "path": b"%d" % n} for n in (1, 0)]}
    hid = SimpleNamespace(device=lambda: device, enumerate=lambda *ids: present[ids])
    monkeypatch.setitem(sys.modules, "hid", hid)
    (modulator := DLPC900()).show(MASK)
    assert opened == [b"0"]
    assert np.array_equal(bench.beam.virtual.mask, MASK)
    modulator.close()
    assert not opened
