"""Whether a model looks at single entries of a w that goes with a factor of the Gram matrix.

The factor depends on the order of the rows, and is only fixed up to a rotation. A model means
something for the kernel only if it sees w through the scores Φw and the length ‖w‖ alone.
"""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression

from svmqp.custom.expressions import exponent_of
from svmqp.custom.products import is_product

_REARRANGING = ("transpose", "reshape")


def about_entries(names: Iterable[str]) -> str:
    return (
        f"The model uses single entries of {', '.join(names)}, which go with a factor of the Gram "
        "matrix, K = LL'. That factor depends on the order of the rows, and so does this model: "
        "it says nothing about the kernel. Use only the function's values and its 2-norm."
    )


def _is_whole(node: Any, w: Any) -> bool:
    """Whether the node holds w only as a multiple of all of it, perhaps beside other numbers."""
    if node is w or all(one is not w for one in node.variables()):
        return True
    if isinstance(node, cp.multiply | DivExpression):
        if not any(arg.size == 1 or isinstance(arg, Promote) for arg in node.args):
            return False
    elif not (isinstance(node, NegExpression | Hstack) or type(node).__name__ in _REARRANGING):
        return False
    return all(_is_whole(arg, w) for arg in node.args)


def _measured(node: Any, w: Any) -> Any:
    """The argument whose Euclidean length the node takes, or None."""
    if isinstance(node, cp.SOC):
        return node.args[1] if node.args[0].size == 1 else None
    if isinstance(node, Sum) and node.size == 1 and exponent_of(node.args[0]) == 2:
        return node.args[0].args[0]
    if isinstance(node, cp.quad_over_lin) or (isinstance(node, cp.Pnorm) and node.p == 2):
        is_by_output = node.args[0] is w and getattr(node, "axis", None) == 1
        return node.args[0] if node.size == 1 or is_by_output else None
    return None


def uses_entries(node: Any, w: Any) -> bool:
    if is_product(node) and _is_whole(node.args[1], w):
        return False
    measured = _measured(node, w)
    if measured is not None and _is_whole(measured, w):
        rest = [] if isinstance(node, Sum) else [arg for arg in node.args if arg is not measured]
        return any(uses_entries(arg, w) for arg in rest)
    return node is w or any(uses_entries(arg, w) for arg in node.args)
