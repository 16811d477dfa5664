"""The `ffp` command. It imports nothing heavy until the call is known to be good."""

import gc
import importlib
import sys
from collections.abc import Sequence

from ffp import console
from ffp.errors import FfpError
from host.commands.options import make_parser

WRONG_CALL, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(make_parser().parse_args(arguments))
    console.allow_any_text()
    gc.set_threshold(50_000)  # importing numba makes so many objects that the usual 700 costs a fifth of a short run
    try:
        return importlib.import_module(f"host.commands.{options.pop('command')}").run(**options)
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
