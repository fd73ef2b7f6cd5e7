"""Every kind of problem, and its objectives written out afresh for floats or Fractions."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

import svmqp

BINARY_LOSSES = ("hinge", "squared-hinge", "least-squares", "logistic")
MULTICLASS_LOSSES = ("weston-watkins", "crammer-singer")
KINDS = (*BINARY_LOSSES, "regression", *MULTICLASS_LOSSES, "nu", "squared regression")


def make(kind, X, values, *, epsilon=0.25, nu=0.6, **settings):
    """`values` has three columns, which give the two classes, the target, or three classes."""
    if "regression" in kind:
        loss = "squared-" * ("squared" in kind) + "epsilon-insensitive"
        return svmqp.Regression(X, values[:, 0], epsilon=epsilon, loss=loss, **settings)
    if kind in MULTICLASS_LOSSES:
        return svmqp.Multiclass(X, values.argmax(axis=1), loss=kind, **settings)
    if kind == "nu":
        settings.pop("C", None)
        return svmqp.NuClassification(X, values[:, 0] > 0, nu=nu, **settings)
    return svmqp.Classification(X, values[:, 0] > 0, loss=kind, **settings)


def noisy(rows=36, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X + 0.5, X + 0.6 * rng.normal(size=X.shape)


def exact(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values).astype(object))[()]


def costs_of(problem):
    weights = exact(problem.weights)
    is_nu = isinstance(problem, svmqp.NuClassification)
    return weights / weights.sum() if is_nu else weights * Fraction(problem.C)


def nu_of(problem):
    costs = costs_of(problem)
    return min(Fraction(problem.nu), *(2 * costs[problem.y == sign].sum() for sign in (1, -1)))


def softplus(value):
    with localcontext(prec=50):
        t = Decimal(value.numerator) / value.denominator
        return Fraction(max(t, 0) + (1 + (-min(abs(t), Decimal(1000))).exp()).ln())


def margins_of(problem, f):
    if isinstance(problem, svmqp.Regression):
        return Fraction(problem.epsilon) - abs(exact(problem.y) - f)
    if isinstance(problem, svmqp.Multiclass):
        return np.array([v[k] - max(np.delete(v, k)) for v, k in zip(f, problem.y, strict=True)])
    return exact(problem.y) * f


def primal(problem, half_norm, scores, b, rho=1):
    f, is_nu = scores + b, isinstance(problem, svmqp.NuClassification)
    margins = margins_of(problem, f)
    if problem.loss == "weston-watkins":
        rows = zip(f, problem.y, strict=True)
        losses = [np.maximum(0, 1 + np.delete(v, k) - v[k]).sum() for v, k in rows]
    else:
        loss = {
            "squared-hinge": lambda m: max(0, 1 - m) ** 2,
            "least-squares": lambda m: (1 - m) ** 2,
            "logistic": lambda m: softplus(-m),
            "epsilon-insensitive": lambda m: max(0, -m),
            "squared-epsilon-insensitive": lambda m: max(0, -m) ** 2,
        }.get(problem.loss, lambda m: max(0, rho - m))
        losses = [loss(m) for m in margins]
    value = half_norm + costs_of(problem) @ np.array(losses, dtype=object)
    if problem.intercept == "penalised":
        value += np.sum(b * b) / Fraction(problem.intercept_scaling) ** 2 / 2
    return value - nu_of(problem) * rho if is_nu else value


def coefficients_of(problem, alpha):
    if isinstance(problem, svmqp.Regression):
        return alpha[:, 0] - alpha[:, 1]
    if isinstance(problem, svmqp.Multiclass):
        c = -alpha
        c[np.arange(len(c)), problem.y] = alpha.sum(axis=1)
        return c
    return alpha * exact(problem.y)


def dual(problem, K, alpha):
    """The dual value of a QP, or −∞ if α is not exactly feasible."""
    c, costs = coefficients_of(problem, alpha), costs_of(problem)
    sums, is_squared = np.atleast_1d(c.sum(axis=0)), "square" in problem.loss
    used = alpha.sum(axis=1) if problem.loss == "crammer-singer" else alpha
    is_feasible = problem.loss == "least-squares" or (alpha >= 0).all()
    is_feasible &= not alpha[costs == 0].any() if is_squared else (costs >= used.T).all()
    is_feasible &= problem.intercept != "free" or not sums.any()
    value = alpha.sum()
    if isinstance(problem, svmqp.Regression):
        value = c @ exact(problem.y) - Fraction(problem.epsilon) * value
    elif isinstance(problem, svmqp.NuClassification):
        value, is_feasible = 0, is_feasible and value == nu_of(problem)
    if is_squared:
        value -= sum(np.sum(a * a) / 4 / cost for a, cost in zip(alpha, costs, strict=True) if cost)
    if problem.intercept == "penalised":
        value -= sums @ sums * Fraction(problem.intercept_scaling) ** 2 / 2
    return value - np.sum(c * (K @ c)) / 2 if is_feasible else -math.inf


def primal_of(solution, K):
    """The exact primal value of a float answer."""
    problem = solution.problem
    if problem.is_linear:
        w = exact(solution.w)
        half_norm, scores = np.sum(w * w) / 2, exact(problem.X) @ w.T
    else:
        c = exact(solution.coefficients)
        half_norm, scores = np.sum(c * (K @ c)) / 2, K @ c
    return primal(problem, half_norm, scores, exact(solution.b), Fraction(solution.rho))
