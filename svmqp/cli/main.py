"""The entry point, where errors become messages and exit codes."""

import io
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from svmqp.cli.arguments import build_parser
from svmqp.cli.kinds import refuse_misplaced
from svmqp.cli.targets import check_targets
from svmqp.errors import InputError, NotSeparableError

_COMMANDS = {
    "verify": ("saved", "run_verify"),
    "predict": ("saved", "run_predict"),
    "export": ("saved", "run_export"),
    "path": ("paths", "run"),
    "audit": ("auditing", "run"),
}


def _fail(message: object, code: int) -> int:
    print(f"svmqp: {message}", file=sys.stderr)
    return code


def _run(options: Namespace) -> int:
    module, function = _COMMANDS.get(options.command, ("solving", "run"))
    try:
        check_targets(options)
        # Imported late, so that --help is quick and no command loads another's modules.
        return getattr(import_module(f"svmqp.cli.{module}"), function)(options)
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
