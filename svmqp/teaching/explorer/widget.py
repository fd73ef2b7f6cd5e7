"""The widget, which takes batches of edits from the browser and answers each with a scene."""

from functools import reduce
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.teaching.explorer.board import Board
from svmqp.teaching.explorer.outcome import failure, outcome_of
from svmqp.teaching.explorer.scene import layout_of, scene_of
from svmqp.verification.certificate import Certificate


def _text_of(*names: str) -> str:
    return "\n".join((files(__package__) / name).read_text(encoding="utf-8") for name in names)


class Explorer(anywidget.AnyWidget):
    """What `explore` returns. Display it in a notebook, and read its state in later cells."""

    # anywidget takes one module, which cannot import its neighbours.
    _esm = _text_of("plane.js", "controls.js", "explorer.js")
    _css = _text_of("explorer.css")
    _layout = traitlets.Dict().tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)

    def __init__(self, problem: Classification | None = None) -> None:
        board = Board() if problem is None else Board.of(problem)
        super().__init__(_layout=layout_of(board))
        self._show(board, batch=None)
        self.on_msg(self._receive)

    @property
    def problem(self) -> Classification | None:
        """The problem on show; None until both classes have a point."""
        return self._outcome.problem

    @property
    def solution(self) -> Solution | None:
        """The answer on show; None when there is none, as when no hard margin exists."""
        certificate = self.certificate
        return None if certificate is None else certificate.solution

    @property
    def certificate(self) -> Certificate | None:
        """What `verify` found about `solution`; None when that is None."""
        return self._outcome.certificate

    def __repr__(self) -> str:
        return f"Explorer({self.problem or ''}): it needs a running notebook to show itself."

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        self._show(reduce(Board.after, message["edits"], self._board), message["batch"])

    def _show(self, board: Board, batch: str | None) -> None:
        self._board, outcome = board, outcome_of(board)
        try:
            scene = scene_of(board, outcome)
        except Exception as error:  # The browser sends nothing more until it has an answer.
            outcome = failure(error, outcome.problem)
            scene = scene_of(board, outcome)
        self._outcome, self._scene = outcome, scene | {"batch": batch}
