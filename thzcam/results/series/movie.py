"""A series as a film, with a scale bar, a clock, a colour bar and each frame's warnings."""

import math
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

from thzcam.errors import StorageError
from thzcam.results.export.panels import Panel, panels_of
from thzcam.results.series.data import SeriesData

_SIDE_PX, _LEAST_WIDTH_PX, _MARGIN_PX, _LINE_PX = 336, 280, 12, 20
_PAPER, _INK, _ALARM = "#16181d", "#f2f2f2", "#ffb02e"
_PLAYS_S, _RATES_HZ = 8.0, (5.0, 25.0)  # How long a film should last, and how fast it may go.


def shared_panel(series: SeriesData) -> Panel:
    """The leading map of all frames, in colours that mean the same in each."""
    name = series[0].leading_map
    panels = [panels_of(frame)[name] for frame in series]
    lows, highs = zip(*(panel.limits for panel in panels), strict=True)
    return panels[0]._replace(values=series.stack(name), limits=(min(lows), max(highs)))


def write_movie(series: SeriesData, form: str, content: BytesIO, fps: float | None) -> None:
    fps = fps or float(np.clip(round(len(series) / _PLAYS_S), *_RATES_HZ))
    pictures = _pictures(series)
    first = next(pictures)
    if form == "gif":
        first.save(
            content, "gif", save_all=True, append_images=pictures, duration=1e3 / fps, loop=0
        )
        return
    from imageio_ffmpeg import write_frames

    with TemporaryDirectory() as folder:  # An MP4 is finished by seeking in a real file.
        file = Path(folder, "film.mp4")
        try:
            encoder = write_frames(file, first.size, fps=fps, quality=8, macro_block_size=2)
            for message in (None, first.tobytes()):
                encoder.send(message)
            for picture in pictures:
                encoder.send(picture.tobytes())
            encoder.close()
            content.write(file.read_bytes())
        except (OSError, RuntimeError) as error:
            raise StorageError(f"FFmpeg could not make the MP4, so try .gif. {error}") from error


def _pictures(series: SeriesData) -> Iterator[Image.Image]:
    (title, maps, colours, (low, high)), (unit, unit_s) = shared_panel(series), series.clock
    rows, cols = maps.shape[1:]
    zoom = max(1, _SIDE_PX // max(rows, cols))
    size, foot = (cols * zoom, rows * zoom), 2 * _MARGIN_PX + _LINE_PX + rows * zoom
    width = 2 * math.ceil(max(size[0], _LEAST_WIDTH_PX) / 2 + _MARGIN_PX)  # H.264 needs even sides.
    left, right = _MARGIN_PX, width - _MARGIN_PX
    font = ImageFont.truetype(findfont(FontProperties(family=["DejaVu Sans"])), 14)

    def coloured(shares: np.ndarray, size: tuple[int, int]) -> Image.Image:
        pixels = colormaps[colours](shares, bytes=True)[..., :3]
        return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)

    blank = Image.new("RGB", (width, 2 * ((foot + 3 * _LINE_PX) // 2)), _PAPER)
    pen, mm_px = ImageDraw.Draw(blank), zoom / series[0].optics.pixel_mm
    bar_mm = _round_down(size[0] / 3 / mm_px)
    pen.rectangle((left, foot + 4, left + round(bar_mm * mm_px) - 1, foot + 9), _INK)
    pen.text((left, foot + _LINE_PX - 4), f"{bar_mm:g} mm", _INK, font)
    blank.paste(coloured(np.linspace(0, 1, 120)[None], (120, 10)), (right - 120, foot + 2))
    pen.text((right - 120, foot + _LINE_PX - 4), f"{low:.2g}", _INK, font)
    pen.text((right, foot + _LINE_PX - 4), f"{high:.2g}", _INK, font, "ra")
    pen.text((right, foot + 2 * _LINE_PX - 6), title, _INK, font, "ra")

    decimals = max(0, -math.floor(math.log10(series.interval_s / unit_s or 1) + 1e-3))
    for frame, values, time_s in zip(series, maps, series.times_s, strict=True):
        picture = blank.copy()
        corner = (width - size[0]) // 2, _MARGIN_PX + _LINE_PX + 4
        picture.paste(coloured((values - low) / (high - low), size), corner)
        pen = ImageDraw.Draw(picture)
        pen.text((left, _MARGIN_PX), f"{time_s / unit_s:.{decimals}f} {unit}", _INK, font)
        if frame.warnings:
            kind = getattr(frame.warnings[0], "kind", "unknown")
            pen.text((right, _MARGIN_PX), f"Warning: {kind}", _ALARM, font, "ra")
        yield picture


def _round_down(length: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(length))
    return max(step * decade for step in (1, 2, 5) if step * decade <= length * (1 + 1e-9))
