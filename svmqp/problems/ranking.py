"""The ranking SVM: S has a row eᵢ − eⱼ for each pair, r = 1, c = C, and there are no offsets."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import Numbers, checked_vector
from svmqp._numerics.types import Array
from svmqp.errors import InputError, TooLargeError
from svmqp.problems.labels import checked_groups
from svmqp.problems.losses import LOSSES, Loss, checked_loss, loss_named
from svmqp.problems.points import LINEAR
from svmqp.problems.problem import Problem
from svmqp.problems.standard_form import StandardForm
from svmqp.problems.weights import Weights, checked_sample_weight, weights_without_classes
from svmqp.problems.wording import Wording

MOST_PAIRS = 5_000_000


def _pairs(ranks: Array, groups: Array) -> Array:
    """(i, j) for all rows of one group with rankᵢ > rankⱼ, in order of i. Both count from 0."""
    keys = groups * (ranks.max() + 1) + ranks
    order = np.argsort(keys, kind="stable")
    # In that order, the rows below row i run from its group's start to the start of its own rank.
    first, last = (np.searchsorted(keys[order], ends) for ends in (keys - ranks, keys))
    counts = last - first
    if (total := int(counts.sum())) > MOST_PAIRS:
        raise TooLargeError(
            f"These rows make {total:,} pairs, and the limit is {MOST_PAIRS:,}. Give groups, so "
            "that only the rows of one query are compared."
        )
    if not total:
        raise InputError("No two rows of one group differ in y, so there is nothing to rank.")
    places = np.arange(total) + np.repeat(last - np.cumsum(counts), counts)
    return np.column_stack([np.repeat(np.arange(len(keys)), counts), order[places]])


def _pair_weights(weights: Numbers | None, pairs: Array) -> Weights:
    """The product of the two rows' weights, so that weight 2 is the same as a duplicate row."""
    if weights is None:
        return weights_without_classes(None, len(pairs))
    distinct, members = np.unique(weights.as_given, return_inverse=True)
    higher, lower = pairs.T
    of_lower = Numbers(
        weights.values[lower], None if weights.given is None else weights.given[lower]
    )
    result = Weights(tuple(map(Fraction, distinct.tolist())), members[higher], of_lower, weights)
    if not result.values.any():
        raise InputError("Every pair has a row whose sample_weight is zero, so none is left.")
    return result


class Ranking(Problem):
    """Minimise ½‖w‖² + CΣξᵢⱼ subject to w·φ(xᵢ) − w·φ(xⱼ) ≥ 1 − ξᵢⱼ and ξᵢⱼ ≥ 0.

    There is a constraint for each two rows of one group with yᵢ > yⱼ. `predict` gives the score
    w·φ(x), by which to sort. A solution's `alpha`, `xi` and `margins` have an entry for each pair.

    Args:
        y: a number for each row. Only their order matters.
        groups: each row's query, such as a `Dataset`'s `groups`. By default all rows are one group.
        loss: a `Loss`, or the name of one, as for `Classification`.

    Attributes:
        pairs: a row (i, j) for each constraint.
    """

    pairs: Array
    groups: Array | None
    _given_y: Array
    wording = Wording(
        matrices=r"S \text{ has a row } e_i - e_j \text{ for each pair}, \quad r = 1",
        coefficient="S'alpha",
        if_w_is_zero="every row gets the same score",
    )

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: Any = 1.0,
        groups: Any = None,
        kernel: Any = LINEAR,
        loss: str | Loss = "hinge",
        sample_weight: Any = None,
    ) -> None:
        super().__init__(X, kernel, "absent")
        count, targets = self.n_samples, checked_vector(y, "y", self.n_samples)
        members = np.zeros(count, dtype=int) if groups is None else checked_groups(groups, count)
        pairs = _pairs(np.unique(targets.as_given, return_inverse=True)[1], members)
        self._set(y=targets.values, _given_y=targets.as_given, loss=checked_loss(loss, LOSSES))
        self._set(pairs=pairs, groups=None if groups is None else members)
        self._set_costs(C, _pair_weights(checked_sample_weight(sample_weight, count), pairs))

    def arguments(self) -> dict[str, Any]:
        settings = {"y": self._given_y, "C": self.exact_C, "groups": self.groups, "loss": self.loss}
        return settings | self.exact_weights.arguments()

    @cached_property
    def form(self) -> StandardForm:
        count = len(self.pairs)
        entries = np.tile([1.0, -1.0], count), self.pairs.ravel(), 2 * np.arange(count + 1)
        S = sparse.csr_matrix(entries, shape=(count, self.n_samples), copy=True)
        S.sort_indices()
        return StandardForm(
            points=self.points,
            S=S,
            r=np.ones(count),
            exact_costs=self.exact_costs,
            B=sparse.csr_matrix((count, 0)),
            exact_g=(),
            loss=loss_named(self.loss, LOSSES),
        )

    def width(self, offsets: Mapping[str, Any], length: float) -> float:
        return super().width(offsets, length) / 2

    def _summary(self) -> list[str]:
        return [f"pairs={len(self.pairs)}", f"C={self.C:g}", f"kernel={self.kernel}"]
