"""Steps or plays through the frames of a series."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from thzcam.gui.widgets.basics import Label, button, row, tipped
from thzcam.gui.widgets.result_view import ResultView
from thzcam.results.export.panels import panels_of
from thzcam.results.series.series import Series

_FASTEST_MS, _SLOWEST_MS = 40, 200  # A frame. Between these, it plays in real time.


class FilmBar(QWidget):
    loaded = Signal()

    def __init__(self, maps: ResultView) -> None:
        super().__init__()
        self._maps, self._limits = maps, dict[str, tuple[float, float]]()
        self.series: Series | None = None
        self.play = button("Play", "Play the frames in a loop", self._play)
        self.play.setCheckable(True)
        self.slider = tipped(QSlider(Qt.Orientation.Horizontal), "The frame that is shown")
        self.time = Label(look="muted")
        self.time.setMinimumWidth(190)
        self.setLayout(row(self.play, self.slider, self.time))
        self.slider.valueChanged.connect(self._show_frame)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        maps.add_below(self)

    def load(self, series: Series | None) -> None:
        """All frames share one range of colours, so that a change is seen at its true size."""
        self.series, self._limits = series, {}
        self.play.setChecked(False)
        self._timer.stop()
        self.setVisible(series is not None)
        if series is not None:
            for frame in series:
                for name, panel in panels_of(frame).items():
                    ends = (*panel.limits, *self._limits.get(name, ()))
                    self._limits[name] = min(ends), max(ends)
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, len(series) - 1)
            self._show_frame()
        self.loaded.emit()

    def _play(self) -> None:
        if self.series is not None and self.play.isChecked():
            self._timer.start(
                min(max(round(1000 * self.series.interval_s), _FASTEST_MS), _SLOWEST_MS)
            )
        else:
            self._timer.stop()
            self._show_frame()

    def _advance(self) -> None:
        if self.isVisible():
            self.slider.setValue((self.slider.value() + 1) % (self.slider.maximum() + 1))

    def _show_frame(self) -> None:
        if (series := self.series) is not None:
            number, (unit, unit_s) = self.slider.value(), series.clock
            at = f"{series.times_s[number] / unit_s:.4g} {unit}"
            self.time.setText(f"frame {number} of 0–{len(series) - 1}, {at}")
            frame = replace(series[number], corrections=series.corrections)
            self._maps.show_result(frame, self._limits)
