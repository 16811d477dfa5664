import pytest

from ffp.errors import FfpError
from hdl.build.output import replace_own_files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".record"}


def test_it_replaces_and_removes_only_what_it_wrote(tmp_path):
    replace_own_files(tmp_path, {"a.v": b"1\n", "old.mem": b"1", "edited.mem": b"1"}, ".record")
    for name, content in {"a.v": b"1\r\n", "edited.mem": b"mine", "notes.txt": b"mine"}.items():
        (tmp_path / name).write_bytes(content)
    replace_own_files(tmp_path, {"a.v": b"2"}, ".record")
    assert contents(tmp_path) == {"a.v": b"2", "edited.mem": b"mine", "notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["a.v", "b.md"])
def test_an_edited_or_foreign_file_in_the_way_stops_everything(tmp_path, name):
    replace_own_files(tmp_path, {"first.mem": b"1", "a.v": b"1"}, ".record")
    (tmp_path / name).write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(FfpError, match=f"{name} exists and is not an unedited file"):
        replace_own_files(tmp_path, dict.fromkeys(["first.mem", "a.v", "b.md"], b"2"), ".record")
    assert contents(tmp_path) == before
