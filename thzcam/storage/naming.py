"""Names for new files, made from whatever an operator typed as the sample's name."""

import re
from pathlib import Path

from thzcam.storage.files import StrPath, reporting

_LONGEST = 40  # Characters, which leaves room in Windows' 260 for a whole path.
_NUMBERED = re.compile(r"run-([0-9]+)")


def safe_words(text: str) -> str:
    """Only the letters and digits of `text`, with hyphens between the words."""
    return "-".join(re.findall(r"[^\W_]+", text))[:_LONGEST].rstrip("-")


def next_run_path(folder: StrPath, sample: str) -> Path:
    """`run-0007-sample.h5`, numbered after the last run in `folder`, which is made if need be."""
    folder = Path(folder).expanduser().absolute()
    with reporting(f"use the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        numbers = [
            int(found[1]) for file in folder.iterdir() if (found := _NUMBERED.match(file.name))
        ]
    stem = f"run-{max(numbers, default=0) + 1:04d}-{safe_words(sample)}"
    return folder / f"{stem.rstrip('-')}.h5"
