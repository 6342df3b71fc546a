"""What to do about an error or a warning, in the names of the window's own controls."""

from thzcam.errors import Error

_FOR_WARNING: dict[str, str] = {}


def on_error(error: BaseException) -> str:
    """An error's remedy is in a command's words, so it is left out. The banner offers a button."""
    if isinstance(error, Error):
        return error.problem
    return f"thzcam met a fault of its own: {error}. Saved readings are safe. Please report it."


def on_warning(warning: str) -> str:
    return f"{warning} {_FOR_WARNING.get(getattr(warning, 'kind', ''), '')}".strip()
