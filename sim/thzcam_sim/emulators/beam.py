"""The virtual bench in real time: whoever watches the beam is told when it changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock

from thzcam_sim.bench import VirtualBench


class Beam:
    def __init__(self, virtual: VirtualBench) -> None:
        self.virtual, self.lock = virtual, RLock()
        self.watchers: list[Callable[[], None]] = []

    @contextmanager
    def changing(self) -> Iterator[VirtualBench]:
        """Change the mask, the sample or its position inside this."""
        with self.lock:
            yield self.virtual
            for watcher in self.watchers:
                watcher()
