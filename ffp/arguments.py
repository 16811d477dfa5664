"""The argument parser of every command."""

import argparse
from collections.abc import Sequence
from typing import Any


class ArgumentParser(argparse.ArgumentParser):
    """Never drops a repeated option, where argparse would keep only the last.

    An option that takes any number of values gathers them all. Any other may be repeated only with the same value.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.given: set[str] = set()
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        self.given = set()
        return super().parse_known_args(args, namespace)


class _StoreOnce(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        if option and self.dest in parser.given:
            earlier = getattr(namespace, self.dest)
            if self.nargs in ("+", "*"):
                values = [*earlier, *values]
            elif values != earlier:
                raise argparse.ArgumentError(self, "is given more than once, with different values")
        parser.given.add(self.dest)
        setattr(namespace, self.dest, values)
