"""The errors that a user can cause. Each message names the cause and the remedy."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches


class Error(Exception):
    """Base of every error that a user can cause.

    A second argument is a remedy in a command's words, which a window replaces with its own.
    """

    def __str__(self) -> str:
        return " ".join(map(str, self.args))

    @property
    def problem(self) -> str:
        return str(self.args[0]) if self.args else ""


class InputError(Error, ValueError):
    """A value, array or file that cannot be used as given."""


class SettingsChangedError(InputError):
    """A run cannot go on, because the bench is no longer set as it was."""


class StageElsewhereError(InputError):
    """A run cannot go on, because the stage is not where it was."""


class StorageError(Error):
    """A file could not be read or written."""


class DeviceError(Error):
    """An instrument is missing, silent, or refused a command."""


class AcquisitionError(Error):
    """A run ended early. Its readings so far are saved, and it can be resumed."""


class StoppedError(Error):
    """The work was given up on request, and has no result."""


def unknown_name(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt key or choice, which suggests the nearest one."""
    known = sorted(known)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known) or 'none'}.")


def require_choice(what: str, name: object, known: Iterable[str]) -> None:
    if not isinstance(name, Hashable) or name not in (known := tuple(known)):
        raise unknown_name(what, name, known)
