"""`Note`: a warning or a correction."""

from typing import Self


class Note(str):
    """A sentence for people, whose `kind` is a stable name for scripts. See docs/warnings.md."""

    kind: str

    def __new__(cls, text: str, kind: str = "unknown") -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        return note
