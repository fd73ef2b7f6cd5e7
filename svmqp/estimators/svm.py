"""`SVC` and `SVR`: scikit-learn estimators whose every fit is certified."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp._numerics.inputs import checked
from svmqp._numerics.locks import locked, own_copy
from svmqp._numerics.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.estimators.pairs import packed
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.kernels.names import kernel_named
from svmqp.problems.classification import Classification
from svmqp.problems.losses import chosen
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.regression import Regression
from svmqp.problems.weights import checked_sample_weight
from svmqp.studies.parts import Ensemble, Split
from svmqp.studies.reductions import class_scores, one_vs_one
from svmqp.studies.solve_parts import solve_parts
from svmqp.verification.certificate import Certificate

_KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")
_INPUT_CHECKS = {"accept_sparse": "csr", "dtype": np.float64}


def _variance(X: Matrix, sample_weight: Any) -> float:
    """Of all entries. A row counts by its weight, so that weight 2 is the same as a duplicate."""
    given = checked_sample_weight(sample_weight, X.shape[0])
    weights = given.values if given is not None and given.values.any() else None

    def mean(matrix: Matrix) -> float:
        return float(np.average(np.asarray(matrix.mean(axis=1)).ravel(), weights=weights))

    if sparse.issparse(X):
        return mean(X.multiply(X)) - mean(X) ** 2
    if not np.ptp(X):
        return 0.0
    return float(X.var()) if weights is None else mean((X - mean(X)) ** 2)


def _exact(given: Any, floats: Matrix) -> Any:
    """scikit-learn's checks give floats. Where that rounded the input, it is used as given."""
    dtype = getattr(given, "dtype", None)
    if dtype in (np.float64, np.float32) or (dtype is None and abs(floats).max() < 2**53):
        return floats
    numbers = checked(given, "X")
    return numbers if numbers.is_rounded and numbers.values.shape == floats.shape else floats


def _classes_of(y: Array) -> tuple[Array, Array]:
    """scikit-learn's check is slow, and has nothing to say about a few whole numbers or words."""
    if y.dtype.kind not in "biuU" or len(np.unique(y)) > len(y) / 2:
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def gram_function(kernel: Any) -> Any:
    """For a kernel that is a function or takes objects, what gives its Gram matrix. Else None."""
    if callable(kernel):
        return kernel
    return kernel.matrix if getattr(kernel, "takes_objects", False) else None


class _BaseSVM(BaseEstimator):
    """What the estimators share. `_model` has a part for each decision function."""

    def _chosen_kernel(self, X: Matrix, sample_weight: Any) -> Kernel:
        if gram_function(self.kernel):
            return Precomputed()
        if isinstance(self.kernel, Kernel):
            return self.kernel
        name, gamma = chosen(self.kernel, "kernel", _KERNEL_NAMES), self.gamma
        if name not in ("linear", "precomputed") and isinstance(gamma, str):
            is_scaled = chosen(gamma, "gamma", ("scale", "auto")) == "scale"
            spread = X.shape[1] * (_variance(X, sample_weight) if is_scaled else 1)
            gamma = 1 / spread if spread > 0 else 1.0
        return kernel_named(name, gamma=gamma, degree=self.degree, coef0=self.coef0)

    def _prepared(self, X: Any, y: Any, sample_weight: Any, **checks: Any) -> tuple[Matrix, Array]:
        if gram := gram_function(self.kernel):
            self._points, y = own_copy(X), validate_data(self, y=y, **checks)
            X = gram(X, X)
        else:
            X, y = validate_data(self, X, y, **_INPUT_CHECKS, **checks)
        self._kernel = self._chosen_kernel(X, sample_weight)
        return X, y

    def _settings(self) -> dict[str, Any]:
        return {"solver": self.solver, "tol": self.tol, "time_limit": self.time_limit}

    def _solved_whole(self, problem: Problem) -> Ensemble:
        return Ensemble(problem, solve_parts([Split(problem)], **self._settings()))

    def _set_fitted_attributes(self, X: Matrix, model: Ensemble, support: Array) -> None:
        self._model, self.support_ = model, support.astype(np.int32)
        given = self._points if gram_function(self.kernel) else X
        self.shape_fit_ = getattr(given, "shape", X.shape[:1])
        self.support_vectors_ = np.zeros((0, 0)) if self._kernel == Precomputed() else X[support]
        self.fit_status_ = int(any(part.status is not Status.OPTIMAL for part in model.parts))
        self.n_iter_ = np.array([part.info.iterations for part in model.parts])
        self.intercept_ = self._sign * np.array([float(part.b) for part in model.parts])

    @property
    def certificates_(self) -> tuple[Certificate, ...]:
        """One for each function. `fit` proves the gaps, and the rest is worked out on first use."""
        check_is_fitted(self)
        return tuple(part.certificate for part in self._model.parts)

    @property
    def certificate_(self) -> Certificate:
        """The widest gap among the certificates with the worst verdict."""
        check_is_fitted(self)
        return self._model.worst_part.certificate

    def _locked(self) -> Self:
        """Predictions come from the certified solutions, so a change to these would be ignored."""
        locked(tuple(value for name, value in vars(self).items() if name.endswith("_")))
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._locked()

    @property
    def _sign(self) -> int:
        """With several classes, scikit-learn's f > 0 means the earlier class of a pair."""
        return -1 if len(self._model.parts) > 1 else 1

    @property
    def coef_(self) -> Array:
        """w for each function. Only the linear kernel has it."""
        check_is_fitted(self)
        if not self._model.problem.is_linear:
            raise AttributeError("coef_ is only available with the linear kernel.")
        return locked(self._sign * np.array([part.w for part in self._model.parts], dtype=float))

    def _decision_values(self, X: Any) -> Array:
        """f(x), with a column for each function."""
        check_is_fitted(self)
        is_gram = self._kernel == Precomputed()
        if gram := gram_function(self.kernel):
            X = np.asarray(gram(X, self._points))
        else:
            given, X = X, validate_data(self, X, reset=False, **_INPUT_CHECKS)
            X = X if is_gram else _exact(given, X)
        values = self._model.decision_values(X)
        values *= self._sign
        return values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel in ("precomputed", Precomputed())
        tags.input_tags.sparse = True
        return tags


class SVC(ClassifierMixin, _BaseSVM):
    """scikit-learn's SVC, solved to a proven gap. Several classes go one against one.

    Args:
        kernel: a name as in scikit-learn, a function from two tables to their Gram matrix, or one
            of svmqp's kernels.
        tol, solver, time_limit: as for `solve`. So `tol` is a relative duality gap. The time limit
            is for the whole fit.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-9,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        solver: str = "auto",
        time_limit: float | None = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.tol, self.solver, self.time_limit = tol, solver, time_limit
        self.class_weight, self.break_ties = class_weight, break_ties
        self.decision_function_shape = decision_function_shape

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.decision_function_shape not in ("ovo", "ovr"):
            raise InputError('decision_function_shape must be "ovo" or "ovr".')
        given = X
        X, y = self._prepared(X, y, sample_weight)
        classes, members = _classes_of(y)
        by_class, class_weight = np.ones(len(classes)), None
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=classes, y=y)
            class_weight = dict(zip(classes.tolist(), by_class, strict=True))
        kind = Multiclass if len(classes) > 2 else Classification
        problem = kind(
            X if gram_function(self.kernel) else _exact(given, X),
            y,
            C=self.C,
            kernel=self._kernel,
            sample_weight=sample_weight,
            class_weight=class_weight,
        )
        if isinstance(problem, Multiclass):
            model: Ensemble = one_vs_one(problem, **self._settings())
        else:
            model = self._solved_whole(problem)
        support, self.n_support_, coefficients = packed(model.parts, members)
        self._set_fitted_attributes(X, model, support)
        self.classes_, self.class_weight_ = classes, by_class
        self.dual_coef_ = self._sign * coefficients
        return self._locked()

    def _votes(self, values: Array) -> Array:
        return class_scores(self._model.parts, self._sign * values, len(self.classes_))

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes. For more, a column for each pair ("ovo") or each class ("ovr")."""
        values = self._decision_values(X)
        if len(self.classes_) == 2:
            return values[:, 0]
        return values if self.decision_function_shape == "ovo" else self._scores(values)

    def _scores(self, values: Array) -> Array:
        """The votes, plus less than a third of a vote that only breaks ties."""
        identity = np.eye(len(self.classes_))
        earlier, later = np.triu_indices(len(self.classes_), 1)
        sums = values @ (identity[earlier] - identity[later])  # Of f(x) in each class's favour.
        return self._votes(values) + sums / (3 * (np.abs(sums) + 1))

    def predict(self, X: Any) -> Array:
        values = self._decision_values(X)
        if len(self.classes_) == 2:
            return self.classes_[(values[:, 0] > 0).astype(int)]
        scores = self._scores(values) if self.break_ties else self._votes(values)
        return self.classes_[scores.argmax(axis=1)]


class SVR(RegressorMixin, _BaseSVM):
    """scikit-learn's SVR, solved to a proven gap. The arguments and attributes are as for `SVC`."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-9,
        solver: str = "auto",
        time_limit: float | None = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.tol, self.solver, self.time_limit, self.epsilon = tol, solver, time_limit, epsilon

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        given = X
        X, y = self._prepared(X, y, sample_weight, y_numeric=True)
        points = X if gram_function(self.kernel) else _exact(given, X)
        problem = Regression(
            points,
            y,
            C=self.C,
            epsilon=self.epsilon,
            kernel=self._kernel,
            sample_weight=sample_weight,
        )
        model = self._solved_whole(problem)
        support, coefficients = model.parts[0].support, model.parts[0].coefficients
        self._set_fitted_attributes(X, model, support := support[coefficients != 0])
        self.dual_coef_ = coefficients[np.newaxis, coefficients != 0]
        self.n_support_ = np.array([len(support)], dtype=np.int32)
        return self._locked()

    def predict(self, X: Any) -> Array:
        return self._decision_values(X)[:, 0]
