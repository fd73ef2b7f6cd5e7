"""Random integer problems that meet the KKT conditions by construction.

Choose w, b and C, and a point of each kind that is asked for, whose α is then 0 or C. Add two or
three points on the margin. Their α must make w = Σαᵢyᵢxᵢ and Σαᵢyᵢ = 0: three linear equations.
Keep the draft if these have a tidy solution strictly between 0 and C.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple, TypeVar

from flint import fmpq_mat

from svmqp._numerics.rational import to_fractions
from svmqp.problems.wording import Position
from svmqp.verification.categories import Support

Kind = tuple[Position, Support]
Point = tuple[int, int, int]  # x₁, x₂ and y
T = TypeVar("T")

OUTSIDE = Position.OUTSIDE_MARGIN, Support.NONE
FREE = Position.ON_MARGIN, Support.FREE
# All that an optimum allows. A bare position or support means the first that fits it.
KINDS: tuple[Kind, ...] = (
    OUTSIDE,
    FREE,
    (Position.INSIDE_MARGIN, Support.BOUND),
    (Position.ON_HYPERPLANE, Support.BOUND),
    (Position.MISCLASSIFIED, Support.BOUND),
    (Position.ON_MARGIN, Support.NONE),
    (Position.ON_MARGIN, Support.BOUND),
)
_LARGEST_COORDINATE, _LARGEST_DENOMINATOR, _MOST_TRIES = 5, 8, 200_000
_COSTS = tuple(Fraction(k, 4) for k in (1, 2, 4, 8))
# (p, q, r, d) stands for w = (p, q)/d and b = r/d.
_HYPERPLANES = tuple(
    (p, q, r, d)
    for d, p, q, r in product((1, 2, 3, 4), range(-2, 3), range(-2, 3), range(-4, 5))
    if math.gcd(p, q) == 1 and abs(r) <= 2 * max(abs(p), abs(q))
)


class Draft(NamedTuple):
    X: list[tuple[int, int]]
    y: list[int]
    C: Fraction | float
    alpha: list[Fraction]
    w: list[Fraction]
    b: Fraction


def _position(margin: Fraction) -> Position:
    if margin >= 1:
        return Position.ON_MARGIN if margin == 1 else Position.OUTSIDE_MARGIN
    if margin >= 0:
        return Position.ON_HYPERPLANE if margin == 0 else Position.INSIDE_MARGIN
    return Position.MISCLASSIFIED


@cache
def _grid(p: int, q: int, r: int, d: int) -> dict[Position, list[Point]]:
    """The labelled points of the grid in each position, except those far from the margin."""
    found, span = defaultdict(list), range(-_LARGEST_COORDINATE, _LARGEST_COORDINATE + 1)
    for x1, x2, y in product(span, span, (-1, 1)):
        margin = Fraction(y * (p * x1 + q * x2 + r), d)
        if -2 <= margin <= 4:
            found[_position(margin)].append((x1, x2, y))
    return found


def _pick(rng: random.Random, options: Sequence[T]) -> T:
    """Python keeps only `random()` the same between versions, and a seed must keep its meaning."""
    return options[int(rng.random() * len(options))]


def _free_alpha(free: list[Point], bound: list[Point], w: list[Fraction], C: Fraction) -> list:
    """The only α for the free points, or an empty list."""
    # A rare mix of kinds takes thousands of tries, so FLINT is called directly, on whole numbers.
    scale, count = math.lcm(C.denominator, *(entry.denominator for entry in w)), len(free)
    *normal, cost = (entry.numerator * scale // entry.denominator for entry in (*w, C))
    equations = zip(*((y * x1, y * x2, y) for x1, x2, y in free + bound), strict=True)
    rows = [
        [*row[:count], target - cost * sum(row[count:])]
        for row, target in zip(equations, [*normal, 0], strict=True)
    ]
    reduced, rank = fmpq_mat(rows).rref()
    if rank != count or reduced[count - 1, count - 1] != 1:
        return []
    return list(to_fractions(reduced[row, count] / scale for row in range(count)))


def drafts(seed: int, kinds: list[Kind], rows: int, most_free: int, hard: bool) -> Iterator[Draft]:
    """One point of each of `kinds`, then free support vectors, and the rest outside the margin."""
    rng = random.Random(seed)
    for _ in range(_MOST_TRIES):
        p, q, r, d = _pick(rng, _HYPERPLANES)
        grid, w, C = _grid(p, q, r, d), [Fraction(p, d), Fraction(q, d)], _pick(rng, _COSTS)
        chosen = kinds + [FREE] * _pick(rng, range(2, min(most_free, 3) + 1))
        if not all(grid[position] for position, _ in chosen):
            continue
        points = [_pick(rng, grid[position]) for position, _ in chosen]
        bound = [point for point, (_, s) in zip(points, chosen, strict=True) if s is Support.BOUND]
        free = _free_alpha(points[len(kinds) :], bound, w, C)
        cost = math.inf if hard else C
        is_tidy = all(0 < a < cost and a.denominator <= _LARGEST_DENOMINATOR for a in free)
        taken = {point[:2] for point in points}
        outside = [point for point in grid[Position.OUTSIDE_MARGIN] if point[:2] not in taken]
        if not (free and is_tidy and len(taken) == len(points) and len(outside) >= rows):
            continue
        alpha = [C if support is Support.BOUND else Fraction(0) for _, support in kinds] + free
        while len(points) < rows:
            points.append(outside.pop(_pick(rng, range(len(outside)))))
            alpha.append(Fraction(0))
        order = sorted(range(rows), key=lambda row: (-points[row][2], points[row]))
        X, y = [points[row][:2] for row in order], [points[row][2] for row in order]
        yield Draft(X, y, cost, [alpha[row] for row in order], w, Fraction(r, d))
