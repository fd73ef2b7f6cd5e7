"""The standard form of each kind of problem, written out afresh in rationals.

minimise  ½‖w‖² + gᵀβ + Σc·loss(ξ),    ξ = r − SΦw − Bβ
maximise  rᵀα − ½αᵀSKSᵀα − Σδα²/(2c),    Bᵀα = g,   lower·c ≤ α ≤ upper·c
"""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb, ctx

from soundness.rationals import INFINITY, ONE, ZERO, congruent, exact, identity, rational, zeros

HINGE, SQUARED_HINGE = (0, 1, 0), (0, math.inf, 0.5)
LOSSES = {
    **dict.fromkeys(["hinge", "epsilon-insensitive", "weston-watkins", "crammer-singer"], HINGE),
    **dict.fromkeys(["squared-hinge", "squared-epsilon-insensitive"], SQUARED_HINGE),
    "least-squares": (-math.inf, math.inf, 0.5),
    "logistic": HINGE,  # for its box
}


def _signs(values):
    return np.where(values > 0, ONE, ZERO)


def times(costs, factor):
    """Infinity stays itself, and 0·∞ is 0."""
    return (costs if abs(factor) < INFINITY else _signs(costs)) * factor


@dataclass
class Form:
    """With several outputs, K and S have a column for each point and output.

    Attributes:
        loss: a name, or the three numbers.
        variance: s², if the offsets are penalised by ½‖β/s‖².
        rows: the constraints of each of the user's rows.
        to_b: the user's b is to_b @ β.
        level: a row's margin is level[0] + level[1:] @ β, less its largest residual.
    """

    K: np.ndarray
    S: np.ndarray
    r: np.ndarray
    costs: np.ndarray
    B: np.ndarray
    g: np.ndarray
    loss: str | tuple = "hinge"
    variance: object = ZERO
    outputs: int = 1
    rows: list = None
    to_b: np.ndarray = None
    level: tuple = (1,)

    def __post_init__(self):
        self.lower, self.upper, self.smoothing = exact(LOSSES.get(self.loss, self.loss))
        self.is_logistic, self.is_hard = self.loss == "logistic", max(self.costs) >= INFINITY
        self.rows = self.rows or [[j] for j in range(len(self.r))]
        self.shared = self.rows if self.loss == "crammer-singer" else []
        self.to_b = identity(len(self.g)) if self.to_b is None else self.to_b
        self.level = np.append(exact(self.level), zeros(1 + len(self.g) - len(self.level)))
        self.box = times(self.costs, self.lower), times(self.costs, self.upper)
        self.ridge = np.array([c and self.smoothing / c for c in self.costs], dtype=object)
        self.Q = congruent(self.S, self.K)
        if self.variance:
            self.Q = self.Q + self.B @ self.B.T * self.variance
        # The dual's equalities, Eα = e.
        self.E, self.e = (self.B.T[:0], self.g[:0]) if self.variance else (self.B.T, self.g)

    def loss_at(self, xi):
        if self.is_logistic:
            with ctx.workprec(256):
                return max(xi - 1, ZERO) + rational((-arb(min(abs(xi - 1), 5000))).exp().log1p())
        if not self.smoothing:
            return xi * (self.upper if xi > 0 else self.lower)
        slope = min(max(xi / self.smoothing, self.lower), self.upper)
        return slope * xi - self.smoothing * slope**2 / 2

    def total_loss(self, residuals):
        """0 at a hard margin, whose constraints are judged apart."""
        if self.is_hard:
            return ZERO
        slacks = zip(self.costs, residuals, strict=True)
        if self.shared:
            slacks = [(self.costs[row[0]], max(residuals[row])) for row in self.shared]
        return sum(cost * self.loss_at(xi) for cost, xi in slacks if cost)

    def residuals(self, scores, offsets):
        return self.r - self.S @ scores - self.B @ offsets

    def primal(self, half_norm, residuals, offsets):
        penalty = offsets @ offsets / (2 * self.variance) if self.variance else 0
        return half_norm + penalty + self.g @ offsets + self.total_loss(residuals)

    def penalty(self, alpha):
        """The loss's conjugate. Beyond the box it is taken at the nearest point of the box."""
        if not (self.smoothing or self.is_logistic):
            return ZERO
        alpha = np.clip(alpha, *self.box)
        if self.smoothing:
            return self.ridge @ alpha**2 / 2
        with ctx.workprec(256):
            terms = (
                (part, part / cost)
                for a, cost in zip(alpha, self.costs, strict=True)
                for part in (a, cost - a)
                if part
            )
            logs = (x * (arb(p).log() if 2 * p < 1 else arb(p - 1).log1p()) for x, p in terms)
            return sum(alpha) + rational(sum(logs, arb(0)))

    def dual(self, alpha):
        return self.r @ alpha - alpha @ self.Q @ alpha / 2 - self.penalty(alpha)

    def beyond_box(self, alpha):
        beyond = np.maximum(np.maximum(self.box[0] - alpha, alpha - self.box[1]), ZERO)
        used = self.shared and alpha.reshape(-1, self.outputs).sum(axis=1)
        for row in self.shared:
            beyond[row] = np.maximum(beyond[row], used[row[0] // self.outputs] - self.costs[row[0]])
        return beyond


def weights_of(arguments, count):
    """Sample weight × class weight."""
    weights = exact(arguments.get("sample_weight", [1] * count))
    if not (by_class := arguments.get("class_weight")):
        return weights
    y = arguments["y"]
    if by_class == "balanced":
        by_class = {label: ONE * count / (len(set(y)) * y.count(label)) for label in set(y)}
    return weights * exact([by_class.get(label, 1) for label in y])


def largest_nu(arguments):
    y = np.array(arguments["y"])
    weights = weights_of(arguments, len(y))
    return 2 * min(sum(weights[y > 0]), sum(weights[y < 0])) / sum(weights)


def _intercept(arguments, B):
    if arguments.get("intercept") == "absent":
        return {"B": B[:, :0], "g": zeros(0), "to_b": zeros(B.shape[1], 0)}
    scaling = rational(arguments.get("intercept_scaling", 1))
    variance = scaling**2 if arguments.get("intercept") == "penalised" else ZERO
    return {"B": B, "g": zeros(B.shape[1]), "variance": variance}


def _multiclass(K, costs, arguments):
    """Row i has a constraint for each class, of which that for its own is empty."""
    y, classes = np.array(arguments["y"]), max(arguments["y"]) + 1
    row, other = np.divmod(np.arange(len(y) * classes), classes)
    own, units, wide = y[row], identity(classes), identity(len(row))
    is_real = own != other
    parts = _intercept(arguments, units[own] - units[other])
    return Form(
        np.kron(K, units),
        S=wide[row * classes + own] - wide,
        r=_signs(is_real),
        costs=costs[row] * _signs(is_real),
        loss=arguments["loss"],
        outputs=classes,
        rows=[np.flatnonzero((row == i) & is_real).tolist() for i in range(len(y))],
        **{"to_b": units - ONE / classes} | parts,
    )


def form_of(kind, K, arguments):
    """`kind` and `arguments` are a problem's class name and keyword arguments."""
    n, loss = len(K), arguments.get("loss", "hinge")
    if kind == "MarginProblem":
        S, r, costs = (exact(arguments[name]) for name in ("S", "r", "costs"))
        B, g = exact(arguments.get("B", zeros(len(r), 0))), exact(arguments.get("g", []))
        return Form(K, S, r, costs, B, g, loss, level=(0,))
    weights, units, ones = weights_of(arguments, n), identity(n), zeros(n, 1) + 1
    costs, nu = times(weights, rational(arguments.get("C", 1))), rational(arguments.get("nu", 0))
    if kind == "Multiclass":
        return _multiclass(K, costs, arguments)
    if kind == "OneClass":
        g = exact([-nu * sum(weights)])
        return Form(K, units, zeros(n), weights, -ones, g, to_b=-identity(1), level=(0, 1))
    y = exact(arguments["y"])
    if kind == "Classification":
        B = y[:, np.newaxis]
        return Form(K, units * y, ones[:, 0], costs, loss=loss, **_intercept(arguments, B))
    if kind == "NuClassification":
        # A ν within rounding of its limit stands for the limit.
        B, g = np.column_stack([y, -ones]), exact([0, -min(nu, largest_nu(arguments))])
        costs, to_b = weights / sum(weights), identity(2)[:1]
        return Form(K, units * y, zeros(n), costs, B, g, to_b=to_b, level=(0, 0, 1))
    r, B = np.append(y, -y) - rational(arguments.get("epsilon", 0)), np.vstack([ones, -ones])
    tube = K, np.vstack([units, -units]), r, np.tile(costs, 2)
    sides = {"rows": [[i, n + i] for i in range(n)], "level": (0,)}
    if kind == "Regression":
        return Form(*tube, loss=loss, **_intercept(arguments, B), **sides)
    B, g = np.hstack([B, abs(B)]), exact([0, nu * sum(costs)])
    return Form(*tube, B, g, to_b=identity(2)[:1], **sides)
