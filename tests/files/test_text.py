import pytest

import thzcam
from thzcam.storage.text import read_text

TEXT = "Maske;Stärke (µV)\n" + "1;0,5\n" * 30


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a.txt").write_text(TEXT, encoding, newline=newline)
    assert read_text(tmp_path / "a.txt", 10_000) == TEXT


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    with pytest.raises(thzcam.StorageError, match="beyond the limit of 100"):
        read_text(tmp_path / "a.txt", 100)
