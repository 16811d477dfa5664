"""The `ffp` command. It imports nothing heavy until the call is known to be good."""

import functools
import gc
import importlib
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ffp import console
from ffp.errors import FfpError
from host.commands.options import make_parser

WRONG_CALL, INTERRUPTED = 2, 130


@contextmanager
def _warnings_as_messages() -> Iterator[None]:
    """Each warning is one line, shown once however many pictures give rise to it."""
    from host.output.text import tell

    tell_once = functools.cache(tell)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of odd metadata, and of sizes within our own limit
        warnings.showwarning = lambda message, *_: tell_once(str(message))  # type: ignore[assignment]
        yield


def main(arguments: Sequence[str] | None = None) -> int:
    console.allow_any_text()
    options = vars(make_parser().parse_args(arguments))
    gc.set_threshold(50_000)  # importing numba makes so many objects that the usual 700 costs a fifth of a short run
    try:
        command = importlib.import_module(f"host.commands.{options.pop('command')}")
        with _warnings_as_messages():
            return command.run(**options)
    except FfpError as error:
        print(f"ffp: {error}", file=sys.stderr)
        return WRONG_CALL
    except BrokenPipeError:
        console.discard_output()
        return 1
    except OSError as error:
        print(f"ffp: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
