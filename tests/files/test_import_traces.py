import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.importing import import_run

OPTICS = thzcam.Optics((4, 4), 0.5, 0.856, 0, np.inf, detection="bucket")
MASKS = bernoulli((4, 4), 30)
SIGNAL, OTHER = np.random.default_rng(0).uniform(1, 2, (2, 30)).round(4)


def trace_of(each):
    """From a detector that is a quarter of a mask late."""
    return np.roll(SIGNAL.repeat(each), each // 4)


def assert_cut(source, **options):
    np.testing.assert_allclose(import_run(source, MASKS, OPTICS, **options).intensities, SIGNAL)


@pytest.mark.parametrize("each", [8, 700], ids=["short", "long"])
@pytest.mark.parametrize(
    ("head", "line", "foot"),
    [
        ("", "{y}", ""),
        ("time,voltage\n", "{t:.4f},{y}", "\nMean,1.5\n"),
        ("Model,DS1104\nPoints,1200\n\nx-axis,1\nsecond,Volt\n", "{t:.5e},{y:+.4e},", "\n"),
        ("Zeit (s);Spannung (V)\n", "{t:.4f};{y}", "\n;\n"),
        ("# t  y\n", "  {t:8.4f}   {y}", ""),
        ("", '"10:00:{t:07.4f}"\t"{y}"', ""),
    ],
)
def test_a_trace_in_a_text_file_is_cut(tmp_path, each, head, line, foot):
    text = "\n".join(line.format(t=n / 1e3, y=y) for n, y in enumerate(trace_of(each)))
    text = text.replace(".", ",") if ";" in line else text
    (tmp_path / "trace.csv").write_text(head + text + foot, "utf-16" if "#" in head else "utf-8")
    assert_cut(tmp_path / "trace.csv", samples_per_mask=each)


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (30, 8)])
def test_a_trace_may_lie_along_a_row_or_have_a_row_for_each_mask(tmp_path, shape):
    np.savetxt(tmp_path / "trace.csv", samples := trace_of(8).reshape(shape), delimiter=",")
    for source in (samples, samples.T, tmp_path / "trace.csv"):
        assert_cut(source, samples_per_mask=8)


def test_a_trigger_column_marks_the_masks(tmp_path):
    pulses = np.pad(5.0 * (np.arange(600) % 20 < 2), 33)
    columns = np.c_[np.arange(666) / 1e3, np.pad(trace_of(20), 33), pulses]
    np.savetxt(tmp_path / "trace.csv", columns, delimiter=",", header="t,CH1,CH2", comments="")
    assert_cut(tmp_path / "trace.csv", trigger="CH2")
    assert_cut(columns * [1, 1, -1], trigger=3, edge="falling")
    with pytest.raises(thzcam.InputError, match="30 masks but the trigger marks 29"):
        assert_cut(columns[50:], trigger=3)


def test_a_trace_longer_than_the_scan_needs_its_start():
    longer = np.pad(trace_of(8), (13, 20))
    with pytest.raises(thzcam.InputError, match="--skip-samples"):
        assert_cut(longer, samples_per_mask=8)
    assert_cut(longer, samples_per_mask=8, skip_samples=13)
    with pytest.raises(thzcam.InputError, match="--samples-per-mask"):
        assert_cut(longer)


def test_a_gap_or_an_overload_far_into_a_trace_spoils_one_reading(tmp_path):
    lines = [f"{n},{y}" for n, y in enumerate(trace_of(700))]
    lines[19_500], lines[20_200] = "19500,", "20200,9.9E37"
    (path := tmp_path / "trace.csv").write_text("\n".join(lines))
    run = import_run(path, MASKS, OPTICS, samples_per_mask=700)
    assert np.flatnonzero(~run.usable).tolist() == [27, 28]
    lines[19_500] = "19500,oops"
    path.write_text("\n".join(lines))
    with pytest.raises(thzcam.InputError, match="line 19501, 'oops'"):
        import_run(path, MASKS, OPTICS, samples_per_mask=700)


@pytest.mark.parametrize("masks", [MASKS, 2 * MASKS - 1], ids=["0/1", "±1"])
def test_pairs_are_kept_as_they_were_shown_and_read(masks):
    both, shown = np.c_[SIGNAL, OTHER], np.stack([MASKS, 1 - MASKS], 1).reshape(60, 4, 4)
    for run in (
        import_run(both.ravel(), masks, OPTICS, pairs="interleaved"),
        import_run(both, masks, OPTICS, column=1, negative=2),
        import_run(both.ravel().repeat(4), masks, OPTICS, pairs="interleaved", samples_per_mask=4),
    ):
        assert run.intensities.tolist() == both.ravel().tolist()
        np.testing.assert_array_equal(run.masks, shown)
    run = import_run(both.T.ravel(), masks, OPTICS, pairs="blocks")
    np.testing.assert_array_equal(run.masks, np.r_[MASKS, 1 - MASKS])
    with pytest.raises(thzcam.InputError, match="--pairs"):
        import_run(both.ravel(), masks, OPTICS)


@pytest.mark.parametrize("pairs", ["interleaved", "blocks"])
def test_both_readings_of_a_pair_may_have_the_number_of_their_mask(tmp_path, pairs):
    numbers = np.arange(30).repeat(2) if pairs == "interleaved" else np.tile(np.arange(30), 2)
    lines = [f"{n},mask{n}.png,{y}" for n, y in zip(numbers, np.r_[SIGNAL, OTHER], strict=True)]
    (path := tmp_path / "log.csv").write_text("\n".join(["mask,file,signal", *lines]))
    assert import_run(path, MASKS, OPTICS, pairs=pairs).intensities[:30].tolist() == SIGNAL.tolist()
