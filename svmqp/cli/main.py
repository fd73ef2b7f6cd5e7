"""The entry point, where errors become messages and exit codes."""

import io
import os
import sys
from collections.abc import Sequence

from svmqp.cli.arguments import build_parser
from svmqp.errors import InputError, NotSeparableError


def _fail(message: object, code: int) -> int:
    print(f"svmqp: {message}", file=sys.stderr)
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from svmqp.cli.commands import run  # Late, so that --help is quick.

        code = run(options)
        sys.stdout.flush()
    except InputError as error:
        return _fail(error, 2)
    except MemoryError:
        return _fail("The data are too large for this machine's memory.", 2)
    except NotSeparableError as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code
