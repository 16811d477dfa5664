import importlib

import pytest

from ffp.arguments import ArgumentParser


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("host.cli", "analyze a.jpg --min-size 40 --min-size=50"),
        ("host.cli", "live --range 1 2 --ran 3 4"),
        ("training.cli", "evaluate default --data a --data b"),
        ("hdl.build.cli", "--board de0nano --board icebreaker"),
    ],
)
def test_each_program_refuses_a_repeated_option(capsys, module, arguments):
    with pytest.raises(SystemExit, match=r"^2$"):
        importlib.import_module(module).main(arguments.split())
    assert "more than once" in capsys.readouterr().err


def test_lists_are_joined_and_the_same_value_may_be_repeated():
    parser = ArgumentParser()
    parser.add_argument("--classes", nargs="+", default=["usual"])
    parser.add_argument("--size", type=int, default=1)
    for _ in range(2):
        options = parser.parse_args(["--classes", "a", "b", "--size", "2", "--classes", "c", "--size", "2"])
        assert vars(options) == {"classes": ["a", "b", "c"], "size": 2}
