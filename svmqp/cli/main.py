"""The entry point, where errors become messages and exit codes."""

import io
import os
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from svmqp.cli.arguments import build_parser
from svmqp.cli.file_checks import check_outputs, refuse_misplaced
from svmqp.errors import InputError, NotSeparableError, RoundingWarning


def _fail(message: object, code: int) -> int:
    print(f"svmqp: {message}", file=sys.stderr)
    return code


def _show_as_note(message: Warning | str, *place: Any, **output: Any) -> None:
    print(f"svmqp: {message}", file=sys.stderr)


def _run(options: Namespace) -> int:
    try:
        check_outputs(options)
        with warnings.catch_warnings():
            warnings.simplefilter("default", RoundingWarning)
            warnings.showwarning = _show_as_note
            return resolve_name(options.function)(options)
    except InputError:
        refuse_misplaced(options)
        raise


def main(arguments: Sequence[str] | None = None) -> int:
    options, unknown = build_parser().parse_known_args(arguments)
    if unknown:  # With the command's own usage, which lists its flags.
        options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.command_line = shlex.join(
        ["svmqp", *(sys.argv[1:] if arguments is None else arguments)]
    )
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _run(options)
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
