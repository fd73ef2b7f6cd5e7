"""The calls into OSQP and cvxpy. They may run in a child process, so they import little."""

from typing import Any, NamedTuple

from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.formulations.qp import QP
from svmqp.solvers.interrupts import pass_on_ctrl_c

OSQP_SOLVED = 1
OSQP_HAS_ITERATE = (1, 2, 7, 8)  # Under any other status, x and y hold a filler value.
_OSQP_OUT_OF_ITERATIONS = 7
_PER_CALL = {"eps_abs", "eps_rel", "max_iter", "polishing", "time_limit"}


class OSQPReply(NamedTuple):
    code: int
    words: str
    iterations: int = 0
    x: Array | None = None
    y: Array | None = None


class OSQPSession:
    """Each call goes on from the last iterate."""

    def __init__(self, qp: QP, start: tuple[Array, Array] | None) -> None:
        self._qp, self._start = qp, start
        self._solver: Any = None

    def __call__(self, settings: dict[str, Any]) -> OSQPReply:
        import osqp

        if self._solver is None:
            qp, solver = self._qp, osqp.OSQP()
            # Its infeasibility tests misfire on small margins, so they are all but turned off.
            strict = {"eps_prim_inf": 1e-12, "eps_dual_inf": 1e-12}
            try:
                solver.setup(qp.P, qp.q, qp.A, qp.l, qp.u, **{"verbose": False} | strict | settings)
            except (TypeError, ValueError) as error:
                raise InputError(f"OSQP refused its options: {error}") from None
            except osqp.OSQPException as error:
                return OSQPReply(0, f"setup failed with error {error.args[0]}")
            if self._start is not None:
                solver.warm_start(*self._start)
            self._solver = solver
        # The other settings can only be set up, and not changed.
        self._solver.update_settings(
            **{name: settings[name] for name in settings.keys() & _PER_CALL}
        )
        result = self._solver.solve(raise_error=False)
        pass_on_ctrl_c(result)
        code, words = result.info.status_val, result.info.status
        # After one success, OSQP can go on saying "solved" when it runs out of iterations.
        if code == OSQP_SOLVED and result.info.iter >= settings["max_iter"]:
            code, words = _OSQP_OUT_OF_ITERATIONS, "maximum iterations reached"
        return OSQPReply(code, words, result.info.iter, result.x, result.y)


class CvxpyReply(NamedTuple):
    """What `cvxpy.Problem.unpack` needs, or the reason why there is nothing."""

    words: str
    iterations: int = 0
    solution: Any = None
    is_refusal: bool = False
    is_error: bool = False


class CvxpySession:
    def __init__(self, model: Any, solver: str) -> None:
        self._model, self._solver = model, solver

    def __call__(self, options: dict[str, Any]) -> CvxpyReply:
        import cvxpy as cp

        model = self._model
        try:
            data, chain, inverse = model.get_problem_data(self._solver, solver_opts=dict(options))
        except cp.SolverError as error:
            return CvxpyReply(str(error), is_refusal=True)
        try:
            # A warm re-solve would silently turn off OSQP's polishing.
            raw = chain.solve_via_data(model, data, warm_start=False, solver_opts=dict(options))
            pass_on_ctrl_c(raw)
            solution = chain.invert(raw, inverse)
        except Exception as error:  # Each solver fails in its own way.
            return CvxpyReply(f"{type(error).__name__}: {error}", is_error=True)
        iterations = int(solution.attr.get("num_iters") or 0)
        solution.attr = {}  # The solver's own objects do not pickle.
        has_answer = solution.status in cp.settings.SOLUTION_PRESENT
        return CvxpyReply(solution.status, iterations, solution if has_answer else None)
