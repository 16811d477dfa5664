import os

import pytest

from ffp.errors import FfpError
from ffp.outputs import marked_kind, require_output_file, write_result, writing_result

REPORT = marked_kind("a report", b"report:")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("earlier", ["report: 1", ""])
def test_an_earlier_result_or_an_empty_file_is_replaced(tmp_path, earlier):
    (tmp_path / "a.txt").write_text(earlier)
    require_output_file(tmp_path / "a.txt", REPORT)
    write_result(tmp_path / "a.txt", REPORT, "report: 2")
    assert contents(tmp_path) == {"a.txt": "report: 2"}


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work(tmp_path):
    with (
        pytest.raises(FfpError, match=r"the result is in .*a-2\.txt"),
        writing_result(tmp_path / "a.txt", REPORT) as new,
    ):
        new.write_text("report: 1")
        (tmp_path / "a.txt").write_text("mine")
    assert contents(tmp_path) == {"a.txt": "mine", "a-2.txt": "report: 1"}


@pytest.mark.skipif(os.name != "posix", reason="Windows needs a privilege to make links")
def test_a_link_stands_for_the_file_behind_it(tmp_path):
    (tmp_path / "a.txt").write_text("mine")
    (tmp_path / "link").symlink_to("a.txt")
    with pytest.raises(FfpError, match="link exists and is not a report"):
        require_output_file(tmp_path / "link", REPORT)
    (tmp_path / "a.txt").write_text("report: 1")
    write_result(tmp_path / "link", REPORT, "report: 2")
    assert contents(tmp_path) == {"a.txt": "report: 2", "link": "report: 2"}
