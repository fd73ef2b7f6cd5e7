"""A model with a variable for each kink, so that all is affine but squares and 2-norm cones.

cvxpy's own rules do the rewriting, so the blocks are those of the conic program, with their names.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cvxpy as cp
from cvxpy import constraints as kinds
from cvxpy.atoms.affine.index import special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.quad_form import QuadForm, SymbolicQuadForm
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from scipy import sparse

from svmqp._numerics.inputs import dense
from svmqp.custom.canonical import affine_parts
from svmqp.custom.expressions import LinearMap, Symbol, copier, nodes_of, unused_name
from svmqp.custom.products import products_in

EQUALITIES = kinds.Equality | kinds.Zero
_LARGEST_MERGED = 10_000  # entries


class Lifted(NamedTuple):
    """Each square in the objective, which is minimised, is that of a variable."""

    variables: dict[str, Any]
    objective: Any
    constraints: dict[str, Any]


def _simplified(part: Any) -> Any:
    """Rewritten where cvxpy's own way would lose a name: a divisor's, a matrix's or an index's."""
    if part.is_constant() if isinstance(part, cp.Expression) else True:
        return part
    if isinstance(part, cp.quad_over_lin) and part.args[1].is_constant():
        x, divisor = part.args
        squares = cp.sum_squares(x) if part.size == 1 else cp.sum(cp.square(x), *part.get_data())
        return squares if type(divisor) is cp.Constant and divisor.value == 1 else squares / divisor
    if isinstance(part, special_index):
        x, v = part.args[0], cp.Variable(part.args[0].shape)
        A, _ = affine_parts(image := part.copy([v]), [v])
        if part.shape == x.shape and not (A - sparse.identity(x.size)).nnz:
            return x
        return cp.reshape(LinearMap(A, v, image) @ cp.vec(x, "F"), part.shape, order="F")
    if isinstance(part, QuadForm):  # The model's compilation has checked its matrix.
        x, matrix = part.args
        if dense(matrix.value).trace() >= 0:
            return cp.quad_form(x, cp.psd_wrap(matrix))
        return -cp.quad_form(x, cp.psd_wrap(-matrix))
    return part


def _leaf_for(constant: Any) -> Any:
    """cvxpy merges small constants that are equal, but never two parameters."""
    value = constant.value
    if sparse.issparse(value) or constant.size > _LARGEST_MERGED:
        return cp.Constant(value)
    sign = {"nonneg": True} if constant.is_nonneg() else {"nonpos": constant.is_nonpos()}
    return cp.Parameter(constant.shape, value=value, **sign)


def _stand_ins(trees: list[Any]) -> dict[int, tuple[Any, Any]]:
    """By id: the parts that cvxpy must not rewrite, each with a leaf that stands for it."""
    found = {id(node): (node, cp.Variable(node.shape)) for node in products_in(trees)}
    for node in nodes_of(trees):
        is_formula = isinstance(node, cp.Expression) and node.args and node.is_constant()
        if isinstance(node, Symbol) or (is_formula and not isinstance(node, Promote | Wrap)):
            found[id(node)] = node, _leaf_for(node)
    return found


def _plain(part: Any) -> Any:
    """Without the atoms that cvxpy adds for its own use."""
    if isinstance(part, SymbolicQuadForm):
        x, original = part.args[0], part.original_expression
        if isinstance(original, QuadForm):
            return cp.quad_form(x, cp.psd_wrap(part.args[1]))
        return cp.sum_squares(x) if part.size == 1 else cp.square(x)
    is_idle = isinstance(part, cp.reshape) and part.shape == part.args[0].shape
    return part.args[0] if is_idle or isinstance(part, Wrap) else part


def _rewritten(tree: Any) -> tuple[Any, list[Any]]:
    """A term or a constraint, and the constraints for its kinks, with the equalities first."""
    is_term = isinstance(tree, cp.Expression)
    problem = cp.Problem(cp.Minimize(tree)) if is_term else cp.Problem(cp.Minimize(0), [tree])
    conic, _ = Dcp2Cone(quad_obj=True).apply(problem)
    *kinks, own = [*conic.constraints, conic.objective.expr] if is_term else conic.constraints
    return own, sorted(
        kinks, key=lambda one: (not isinstance(one, EQUALITIES), type(one) is cp.SOC)
    )


def lifted(
    variables: Mapping[str, Any], terms: Mapping[str, Any], constraints: Mapping[str, Any]
) -> Lifted:
    """The terms are minimised."""
    simplify = copier(_simplified)
    trees = [(name, simplify(tree)) for name, tree in [*terms.items(), *constraints.items()]]
    stand_ins = _stand_ins([tree for _, tree in trees])
    # Reshaped, a product's stand-in is never squared as it stands.
    hide = copier(
        lambda part: part,
        {
            key: leaf if leaf.is_constant() else cp.reshape(leaf, leaf.shape, order="F")
            for key, (_, leaf) in stand_ins.items()
        },
    )
    known = {id(leaf): node for node, leaf in stand_ins.values()}
    named, summands, blocks = dict(variables), [], dict[str, Any]()
    for name, tree in trees:
        own, kinks = _rewritten(hide(tree))
        used = {one.id: one for part in [own, *kinks] for one in part.variables()}
        old = {*known, *map(id, variables.values())}
        new = [one for _, one in sorted(used.items()) if id(one) not in old]
        for at, one in enumerate(new, start=1):
            key = unused_name(f"{name}_t{at}" if len(new) > 1 else f"{name}_t", named)
            named[key] = cp.Variable(one.shape, name=key)
            stand_ins[id(one)], known[id(one)] = (named[key], one), named[key]
        restore = copier(_plain, known)
        for at, one in enumerate(kinks, start=1):
            blocks[unused_name(f"{name}_{at}", {*blocks, *constraints})] = restore(one)
        if isinstance(own, cp.Expression):
            summands.append(restore(own))
        else:
            blocks[name] = restore(own)
    return Lifted(named, sum(summands[1:], summands[0]), blocks)
