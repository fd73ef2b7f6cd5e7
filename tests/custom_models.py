"""The example models, each also typed out in plain cvxpy, with a dual derived by hand."""

import cvxpy as cp
import numpy as np
from samples import blobs

import svmqp

C, TAU, RADIUS, LIMIT = 0.7, 0.5, 0.2, 0.02
EXAMPLES = ("sign", "fair", "l1", "elastic-net", "pinball", "robust")


def data():
    """The second feature's weight wants to be negative, and the fourth is only noise."""
    X, y = blobs(70)
    noise = 0.05 * np.random.default_rng(1).normal(size=len(y))
    return np.column_stack([X * [1, -1, 1], noise]), y


def covariance(X):
    """With a group that the first feature gives away."""
    group = X[:, 0] > 0.3
    return (group - group.mean()) @ X / len(X)


def custom(name, X, y):
    problem = svmqp.Classification(X, y, C=C)
    model = svmqp.Custom(problem)
    w, margins = model.w, model.margins
    if name == "sign":
        model.constraints["sign"] = w >= 0
    elif name == "fair":
        model.constraints["fair"] = cp.abs(covariance(X) @ w) <= LIMIT
    elif name == "l1":
        model.penalty = cp.norm1(w)
    elif name == "elastic-net":
        model.penalty = cp.norm1(w) + cp.sum_squares(w) / 2
    elif name == "pinball":
        model.loss = problem.costs @ cp.maximum(1 - margins, TAU * (margins - 1))
    elif name == "robust":
        model.constraints["margin"] = margins >= 1 - model.xi + RADIUS * cp.norm(w)
    return model


def typed_out(name, X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    short = 1 - cp.multiply(y, X @ w + b) + (RADIUS * cp.norm(w) if name == "robust" else 0)
    loss = cp.maximum(short, -TAU * short) if name == "pinball" else cp.pos(short)
    penalty = (name != "l1") * cp.sum_squares(w) / 2 + (name in ("l1", "elastic-net")) * cp.norm1(w)
    extra = {"sign": [w >= 0], "fair": [cp.abs(covariance(X) @ w) <= LIMIT]}.get(name, [])
    return cp.Problem(cp.Minimize(penalty + C * cp.sum(loss)), extra)


def dual_by_hand(name, X, y):
    """The problem, and its α."""
    alpha = cp.Variable(len(y), name="alpha")
    v, value = X.T @ cp.multiply(alpha, y), cp.sum(alpha)
    constraints = [y @ alpha == 0, alpha >= (-TAU * C if name == "pinball" else 0), alpha <= C]
    if name == "sign":
        value -= cp.sum_squares(cp.pos(v)) / 2
    elif name == "fair":
        price = cp.Variable()
        value -= cp.sum_squares(v - price * covariance(X)) / 2 + LIMIT * cp.abs(price)
    elif name == "l1":
        constraints.append(cp.abs(v) <= 1)
    elif name == "elastic-net":
        value -= cp.sum_squares(cp.pos(cp.abs(v) - 1)) / 2
    elif name == "robust":
        value -= cp.square(cp.pos(cp.norm(v) - RADIUS * cp.sum(alpha))) / 2
    else:
        value -= cp.sum_squares(v) / 2
    return cp.Problem(cp.Maximize(value), constraints), alpha
