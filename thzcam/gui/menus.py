"""The menu bar, which is also the list of the keyboard shortcuts that work on every page."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QMessageBox

from thzcam.gui.theme import CHOICES
from thzcam.gui.window import Window


def add_menus(window: Window) -> None:
    bar, station, acquire = window.menuBar(), window.station, window.acquire
    file, run, view, help_ = map(bar.addMenu, ("&File", "&Run", "&View", "&Help"))
    when_idle = [_add(file, "Open &bench…", "Ctrl+B", window.connect_page.ask_for_bench)]
    _add(file, "&Open run…", "Ctrl+O", window.review.ask_for_run)
    _add(file, "&Import readings…", "Ctrl+I", window.importer.begin)
    _add(file, "&Folder for runs…", "Ctrl+Shift+O", acquire.form.ask_for_folder)
    export = _add(file, "&Export image…", "Ctrl+E", lambda: window.export_button().click())
    file.addSeparator()
    _add(file, "&Quit", "Ctrl+Q", window.close)

    when_ready = [
        _add(run, "&Start", "F5", acquire.start),
        _add(run, "Start amplitude and p&hase", "Shift+F5", acquire.start_phase),
        _add(run, "Measure the &empty beam…", "F7", acquire.take_reference),
        _add(run, "&Resume an interrupted run…", "Ctrl+R", acquire.ask_for_resumption),
    ]
    _add(run, "Add to the &queue", "Ctrl+Return", acquire.enqueue.click)
    _add(run, "&Pause or continue", "F6", acquire.pause.click)
    _add(run, "S&top\tEsc", "", station.stop)

    for number, (name, page) in enumerate(window.pages.items(), start=1):
        _add(view, f"&{name}", f"Ctrl+{number}", partial(window.turn_to, page))
    view.addSeparator()
    themes = QActionGroup(window)
    for choice in CHOICES:
        action = _add(view, f"{choice} theme", "", partial(window.choose_theme, choice))
        action.setCheckable(True)
        action.setChecked(choice == window.theme.choice)
        themes.addAction(action)

    about = f"thzcam {version('thzcam')}\n\nThe software of a terahertz single-pixel camera."
    _add(help_, "&About thzcam", "", lambda: QMessageBox.about(window, "thzcam", about))

    def refresh() -> None:
        for action in when_idle:
            action.setEnabled(not station.activity)
        for action in when_ready:
            action.setEnabled(station.ready)

    station.changed.connect(refresh)
    file.aboutToShow.connect(lambda: export.setEnabled(window.export_button().isEnabled()))
    file.aboutToHide.connect(lambda: export.setEnabled(True))


def _add(menu: QMenu, text: str, keys: str, action: Callable[[], object]) -> QAction:
    added = menu.addAction(text)
    added.setShortcut(keys)
    added.triggered.connect(lambda: action())
    return added
