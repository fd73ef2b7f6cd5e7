"""Why a model fails. An explanation is given only if it was tested, and held."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from svmqp.arithmetic.inputs import column_sizes
from svmqp.errors import InputError, NotSeparableError
from svmqp.interop.auditing import trials
from svmqp.interop.auditing.case import Case
from svmqp.interop.auditing.claims import claims_of
from svmqp.interop.auditing.judging import Judgement
from svmqp.interop.auditing.stopping import measure_rule
from svmqp.interop.auditing.trials import CauseKind, Trial
from svmqp.verification.assessment import Verdict

_FAR_BETTER = 20
_LEAST_SECONDS = 5.0


class Cause(str):
    """An explanation in words. `kind` names it for programs."""

    kind: CauseKind

    def __new__(cls, kind: CauseKind, text: str) -> Self:
        cause = super().__new__(cls, text)
        cause.kind = kind
        return cause

    def __reduce__(self) -> tuple[Any, ...]:
        return Cause, (self.kind, str(self))


def _odds(gap: float) -> float:
    """The excess over the optimum, in units of the optimum."""
    return gap / max(1 - gap, 1e-300)


class _Search:
    def __init__(self, parts: list[Judgement]) -> None:
        self._parts, self._case, self._model = parts, parts[0].case, parts[0].case.model
        self._claims = [part.claim for part in parts]
        self._failed = [part for part in parts if part.assessment.verdict is not Verdict.OPTIMAL]
        self._gap = max(part.assessment.gap for part in parts)
        # A variant may be far harder to solve than the case itself, and is not worth much longer.
        spent = max(part.optimum.info.seconds if part.optimum else 0 for part in parts)
        seconds = min(max(_LEAST_SECONDS, 5 * spent), parts[0].seconds or np.inf)
        self._judge = replace(parts[0], seconds=seconds, witness_tol=max(parts[0].tol / 100, 1e-12))

    def _fits(self, case: Case) -> bool:
        try:
            return all(self._judge.of(case, claim).fits for claim in claims_of(case))
        except (InputError, NotSeparableError):  # The variant is no valid problem.
            return False

    def _gap_of(self, case: Case) -> float:
        """Of the first part that failed."""
        at = self._parts.index(self._failed[0])
        case = replace(
            case,
            functions=case.functions[at : at + 1],
            costs=case.costs and case.costs[at : at + 1],
        )
        try:
            judgement = self._judge.of(case, claim := next(claims_of(case)))
            return (judgement.alone if claim.solution.has_dual else judgement.assessment).gap
        except (InputError, NotSeparableError):
            return 1.0

    def _first_to_fit(self, variants: Iterable[Trial]) -> list[Cause]:
        found = next((trial for trial in variants if self._fits(trial.case)), None)
        return [] if found is None else [Cause(found.kind, f"{found.words}, the model fits.")]

    def _own_rule(self) -> list[Cause]:
        """The model is just what its tool's rule allows."""
        model = self._model
        measure = max(part.measured.measure for part in self._failed if part.measured)
        exact = (measure_rule(part.claim, model, as_the_tool=False) for part in self._failed)
        true_measure = max(measured.measure for measured in exact if measured)
        if true_measure > 2 * model.tolerance:
            text = (
                "float32 kernel rounding. With kernel values rounded to float32, as LIBSVM caches "
                f"them, the worst violation is {measure:.2g}. In float64 it is {true_measure:.2g}. "
                "A lower tolerance cannot mend that. Scale the features, or lower C."
            )
            return [Cause(CauseKind.FLOAT32, text)]
        text = (
            f"An early stop, as its tolerance of {model.tolerance:g} allows: its rule measures "
            f"{measure:.2g}, which does not bound the gap. Train with a lower tolerance."
        )
        return [Cause(CauseKind.EARLY_STOP, text)]

    def _strays(self) -> list[Cause]:
        matches = self._case.matches
        count = matches.missing if matches else 0
        text = (
            f"{count} of its {len(matches.groups)} support vectors are not rows of these"
            if matches and count
            else ("some of its support vectors have no row of their own class in these")
        )
        cause = Cause(CauseKind.OTHER_DATA, f"It was trained on other data or scaling: {text}.")
        return self._first_to_fit(trials.of_scalings(self._case)) or [cause]

    def _rough_signs(self) -> list[Cause]:
        """A model that is far from any optimum fits no variant, but a wrong sign still shows."""
        gaps = [(self._gap_of(trial.case), trial) for trial in trials.of_signs(self._case)]
        gap, trial = min(gaps, key=lambda pair: pair[0], default=(1.0, None))
        before = self._failed[0].assessment.gap
        if trial is None or not _FAR_BETTER * _odds(gap) < _odds(before):
            return []
        return [Cause(trial.kind, f"{trial.words}, the gap falls from {before:.3g} to {gap:.2g}.")]

    def _other_shape(self) -> str | None:
        model, X = self._model, self._case.X
        if model.row_count not in (None, X.shape[0]):
            return f"it saw {model.row_count:,} rows, and these are {X.shape[0]:,}"
        weights = [np.atleast_2d(f.w) for f in self._case.functions if f.w is not None]
        if model.index_base is None or model.width is None or not weights:
            return None
        is_filled = column_sizes(X) > 0
        if is_filled[model.width :].any() or np.vstack(weights)[:, ~is_filled].any():
            return "its features are not those of these data"
        return None

    def _after_a_refit(self) -> list[Cause]:
        """If the tool does no better on these very data, its stop is enough to explain the gap."""
        case, model = self._case, self._model
        assert model.refit is not None
        names = np.array(model.classes)[np.argsort(case.vote_order)] if model.classes else None
        twin = model.refit(case.X, case.y if names is None else names[case.y], case.sample_weight)
        gap, before = (
            self._gap_of(replace(case, functions=twin.functions)),
            self._failed[0].assessment.gap,
        )
        again = (
            f"trained afresh on these data with the same settings, it ends at a gap of {gap:.2g}"
        )
        if _FAR_BETTER * _odds(gap) < _odds(before):
            text = f"It was trained on other data, scaling or weights: {again}."
            return [Cause(CauseKind.OTHER_DATA, text)]
        text = f"An early stop, as its own rule allows: {again}. Train with a lower tol."
        return [Cause(CauseKind.EARLY_STOP, text)]

    def _by_elimination(self) -> list[Cause]:
        """No variant fits, so what is left is how the tool stopped, or the data."""
        model, measures = self._model, [part.measured for part in self._failed if part.measured]
        if shape := self._other_shape():
            return [Cause(CauseKind.OTHER_DATA, f"It was trained on other data: {shape}.")]
        if model.hit_limit:
            return []
        if model.refit:
            return self._after_a_refit()
        if any(part.alone.infeasible for part in self._failed):
            wrong = sum(np.count_nonzero(claim.solution.alpha < 0) for claim in self._claims)
            if wrong and model.vectors is not None and not model.is_regression:
                text = f"It was trained on other data: {wrong} support vectors have another label."
                return [Cause(CauseKind.OTHER_DATA, text)]
            return []
        if measures and all(part.met_own_tolerance for part in self._failed):
            return [] if self._claims[0].solution.has_dual else self._own_rule()
        if model.hit_limit is False:
            text = (
                "It was trained on other data or weights: it recorded that it met its stopping "
                "rule, which does not hold on these."
            )
            return [Cause(CauseKind.OTHER_DATA, text)]
        if measures and self._claims[0].solution.has_dual:
            text = (
                "An early stop or a loose tolerance: its vectors are rows of these data and alpha "
                f"is feasible, but its rule measures {max(measures).measure:.2g}, where the "
                f"default is {model.tolerance:g}. Other rows or weights could do that too."
            )
            return [Cause(CauseKind.EARLY_STOP, text)]
        text = (
            "Other data, or else an early stop: no other sign, C, weights or usual scaling makes "
            "it fit, and the model keeps nothing that tells those two apart."
        )
        return [Cause(CauseKind.OTHER_DATA, text)]

    def causes(self) -> list[Cause]:
        case, claims = self._case, self._claims
        if any(claim.missing for claim in claims):
            return self._strays()
        if all(part.is_as_its_tool_leaves_it for part in self._failed):
            return self._own_rule()
        # The simplest explanations come first, and a search only if none of them holds.
        simple = trials.of_own_vectors(case, claims), trials.of_signs(case), trials.of_weights(case)
        found = [cause for variants in simple for cause in self._first_to_fit(variants)]
        for variants in (
            trials.of_costs(case, claims, self._gap_of),
            trials.of_epsilon(case, claims[0]),
            trials.of_kernels(case, self._gap_of),
            trials.of_intercepts(case),
            () if case.matches else trials.of_scalings(case),
            trials.of_best_b(case, claims),
            () if self._model.hit_limit else trials.of_single_rows(case, claims),
        ):
            found = found or self._first_to_fit(variants)
        found = found or self._rough_signs() or self._by_elimination()
        if self._model.hit_limit and not all(part.met_own_tolerance for part in self._failed):
            text = "An early stop: it recorded that it ran out of iterations before it converged."
            found.append(Cause(CauseKind.EARLY_STOP, text))
        return found


def causes_of(parts: list[Judgement]) -> tuple[Cause, ...]:
    return tuple(_Search(parts).causes())
