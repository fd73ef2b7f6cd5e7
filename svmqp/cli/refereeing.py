"""The command `referee`, which runs the second opinion."""

from argparse import Namespace

from svmqp.referee import referee


def run_referee(options: Namespace) -> int:
    return referee(options.solution, options.tol, options.atol)
