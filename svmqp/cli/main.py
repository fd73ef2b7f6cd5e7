"""The entry point, where errors become messages and exit codes."""

import io
import os
import shlex
import sys
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from svmqp.cli.arguments import build_parser
from svmqp.cli.file_checks import check_outputs, refuse_misplaced
from svmqp.errors import InputError, MachineError, NotSeparableError, RoundingWarning

_MACHINE_FAULT, _BUG = 4, 5


def _flush(stream: Any) -> None:
    """What cannot be written is dropped, or Python would try again as it exits."""
    try:
        if stream is not None:
            stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _fail(message: object, code: int) -> int:
    with suppress(OSError):
        print(f"svmqp: {message}", file=sys.stderr)
    with suppress(OSError):
        _flush(sys.stderr)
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


def _parsed(arguments: Sequence[str] | None) -> Namespace:
    options, unknown = build_parser().parse_known_args(arguments)
    if unknown:  # With the command's own usage, which lists its flags.
        options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.command_line = shlex.join(
        ["svmqp", *(sys.argv[1:] if arguments is None else arguments)]
    )
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            return _run(_parsed(arguments))
        finally:
            _flush(sys.stdout)
    except MachineError as error:
        return _fail(error, _MACHINE_FAULT)
    except InputError as error:
        return _fail(error, 2)
    except NotSeparableError as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 141
    except MemoryError:
        return _fail("The data are too large for this machine's memory.", _MACHINE_FAULT)
    except OSError as error:
        what = error.filename or "The output cannot be written"
        return _fail(f"{what}: {error.strerror or error}.", _MACHINE_FAULT)
    except Exception:  # Python's own exit code would be 1, which means "not optimal".
        return _fail(f"This is a bug in svmqp.\n{traceback.format_exc().rstrip()}", _BUG)
