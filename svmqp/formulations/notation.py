"""The parts of a problem in LaTeX, from which each formulation builds its lines."""

from svmqp._display.tables import latex
from svmqp.problems.classification import NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression

SUM = r"\sum_{i=1}^{n}"
_HALF = r"\tfrac{1}{2}"


class Notation:
    def __init__(self, problem: Problem) -> None:
        self._problem, self.is_weighted = problem, bool((problem.weights != 1).any())
        self._point = "x_i" if problem.is_linear else r"\phi(x_i)"
        self._is_nu = isinstance(problem, NuClassification)
        self._is_multiclass = isinstance(problem, Multiclass)
        self._has_b = problem.intercept is not Intercept.ABSENT
        self._f = rf"w^\top {self._point}" + " + b" * self._has_b
        self._margin, self._needed = f"y_i ({self._f})", r"\rho" if self._is_nu else "1"
        if self._is_multiclass:
            self._margin = "f_{y_i}(x_i) - f_k(x_i)"
        self.cost = "C_i" if self.is_weighted else r"\tfrac{1}{n}" if self._is_nu else "C"

    def variables(self, *others: str) -> str:
        return ", ".join(["w", *["b"] * self._has_b, *[r"\rho"] * self._is_nu, *others])

    def regulariser(self, factor: str = _HALF) -> str:
        each, k = (r"\sum_k ", "_k") if self._is_multiclass else ("", "")
        norm = rf"\lVert w{k} \rVert^2"
        if self._problem.intercept is Intercept.PENALISED:
            norm = rf"\left({norm} + b{k}^2 / s^2\right)"
        return f"{factor} {each}{norm}" + r" - \nu \rho" * self._is_nu

    def costed(self, term: str) -> str:
        return f"{SUM} {self.cost} {term}" if self.is_weighted else f"{self.cost} {SUM} {term}"

    def loss(self) -> str:
        """One row's loss."""
        problem, shortfall = self._problem, f"{self._needed} - {self._margin}"
        if isinstance(problem, Regression):
            return rf"\max(0, |y_i - ({self._f})| - \varepsilon)" + "^2" * problem._loss.is_smooth
        if self._is_multiclass:
            join = r"\max" if problem._shares_slack else r"\sum"
            return rf"{join}_{{k \ne y_i}} \max(0, 1 + f_k(x_i) - f_{{y_i}}(x_i))"
        return {
            "squared-hinge": rf"\max(0, {shortfall})^2",
            "least-squares": f"({shortfall})^2",
            "logistic": rf"\log(1 + \exp(-{self._margin}))",
        }.get(problem.loss, rf"\max(0, {shortfall})")

    def slack_loss(self) -> str:
        """One row's loss, from its slacks."""
        return {
            "squared-hinge": r"\xi_i^2",
            "least-squares": r"\xi_i^2",
            "logistic": r"\log(1 + \exp(\xi_i - 1))",
            "epsilon-insensitive": r"(\xi_i + \xi_i^*)",
            "squared-epsilon-insensitive": r"(\xi_i^2 + (\xi_i^*)^2)",
            "weston-watkins": r"\sum_{k \ne y_i} \xi_{ik}",
        }.get(self._problem.loss, r"\xi_i")

    def primal_constraints(self) -> str:
        problem = self._problem
        if problem.is_hard_margin:
            where = r" \quad \text{wherever } \text{weight}_i > 0" * (not problem.weights.all())
            return rf"{self._margin} \ge 1{where}"
        if isinstance(problem, Regression):
            error = f"y_i - ({self._f})"
            sides = rf"-\varepsilon - \xi_i^* \le {error} \le \varepsilon + \xi_i"
            return sides + r", \quad \xi_i, \xi_i^* \ge 0" * (not problem._loss.is_smooth)
        xi = r"\xi_{ik}" if problem.loss == "weston-watkins" else r"\xi_i"
        relation = "=" if problem._loss.is_two_sided else r"\ge"
        text = f"{self._margin} {relation} {self._needed} - {xi}"
        text += rf", \quad {xi} \ge 0" * (not problem._loss.is_smooth)
        return text + r", \quad k \ne y_i" * self._is_multiclass

    def _c(self, row: str) -> str:
        if isinstance(self._problem, Regression):
            return rf"(\alpha_{row} - \alpha_{row}^*)"
        return f"c_{{{row}k}}" if self._is_multiclass else rf"\alpha_{row} y_{row}"

    def dual_objective(self) -> str:
        problem, cost = self._problem, self.cost
        kernel = r"x_i^\top x_j" if problem.is_linear else "k(x_i, x_j)"
        if problem.intercept is Intercept.PENALISED:
            kernel = f"({kernel} + s^2)"
        pairs = f"{self._c('i')} {self._c('j')}"
        if not (self._is_multiclass or isinstance(problem, Regression)):
            pairs = r"\alpha_i \alpha_j y_i y_j"
        each = r"\sum_k " * self._is_multiclass
        quadratic = rf"- {_HALF} {each}{SUM} \sum_{{j=1}}^{{n}} {pairs} \, {kernel}"
        penalised = rf"\left(\alpha_i - \frac{{\alpha_i^2}}{{4 {cost}}}\right)"
        tube = rf"y_i {self._c('i')} - \varepsilon (\alpha_i + \alpha_i^*)"
        reward = {
            "squared-hinge": penalised,
            "least-squares": penalised,
            "logistic": rf"{cost} \, H(\alpha_i / {cost})",
            "epsilon-insensitive": rf"\left({tube}\right)",
            "squared-epsilon-insensitive": rf"\left({tube} - "
            rf"\frac{{\alpha_i^2 + (\alpha_i^*)^2}}{{4 {cost}}}\right)",
        }.get(problem.loss, r"\sum_{k \ne y_i} \alpha_{ik}" if self._is_multiclass else r"\alpha_i")
        return quadratic if self._is_nu else f"{SUM} {reward} {quadratic}"

    def dual_constraints(self) -> str:
        problem, cost = self._problem, self.cost
        box = {
            "squared-hinge": r"\alpha_i \ge 0",
            "least-squares": r"\alpha_i \in \mathbb{R}",
            "epsilon-insensitive": rf"0 \le \alpha_i, \alpha_i^* \le {cost}",
            "squared-epsilon-insensitive": r"\alpha_i, \alpha_i^* \ge 0",
            "weston-watkins": rf"0 \le \alpha_{{ik}} \le {cost}",
            "crammer-singer": rf"\alpha_{{ik}} \ge 0, \quad \sum_k \alpha_{{ik}} \le {cost}",
        }.get(problem.loss, rf"0 \le \alpha_i \le {cost}")
        if problem.is_hard_margin:
            box = r"\alpha_i \ge 0"
        if (problem.is_hard_margin or problem._loss.is_smooth) and not problem.weights.all():
            box += r", \quad \alpha_i = 0 \text{ wherever } \text{weight}_i = 0"
        balance = [f"{SUM} {self._c('i')} = 0"] * (problem.intercept is Intercept.FREE)
        return r", \quad ".join([*balance, *[rf"{SUM} \alpha_i = \nu"] * self._is_nu, box])

    def definitions(self, *, is_dual: bool) -> list[str]:
        """What the symbols stand for."""
        problem, lines = self._problem, []
        if self._is_multiclass and is_dual:
            lines.append(
                r"c_{ik} = -\alpha_{ik} \text{ for } k \ne y_i, \quad "
                r"c_{i y_i} = \sum_{k \ne y_i} \alpha_{ik}"
            )
        elif self._is_multiclass:
            lines.append(rf"f_k(x_i) = w_k^\top {self._point}" + " + b_k" * self._has_b)
        if is_dual and not problem._loss.is_quadratic:
            lines.append(r"H(p) = -p \log p - (1 - p) \log(1 - p)")
        if not problem.is_linear:
            lines.append(rf"k(x, z) = \phi(x)^\top \phi(z) = {problem.kernel.to_latex()}")
        return lines

    def values(self, *, scale: float | None = None) -> str:
        """The range of i, and the parameters. With a scale, that is λ, in place of C."""
        problem = self._problem
        parts = [r"i = 1, \dots, n", f"n = {problem.n_samples}"]
        if isinstance(problem, NuClassification):
            parts.append(rf"\nu = {latex(problem.nu)}")
            parts += [r"C_i = \text{weight}_i / \sum_j \text{weight}_j"] * self.is_weighted
        elif scale is not None:
            parts.append(rf"\lambda = \frac{{1}}{{nC}} = {latex(scale)}")
        elif not problem.is_hard_margin:
            parts.append(f"C = {latex(problem._exact_C)}")
            parts += [r"C_i = C \cdot \text{weight}_i"] * self.is_weighted
        if isinstance(problem, Regression):
            parts.append(rf"\varepsilon = {latex(problem.epsilon)}")
        if problem.intercept is Intercept.PENALISED:
            parts.append(f"s = {latex(problem.intercept_scaling)}")
        return r", \quad ".join(parts)
