"""Why a model fails. An explanation is given only if it was tested, and held."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from svmqp.auditing import searches, trials
from svmqp.auditing.case import Case
from svmqp.auditing.claims import claims_of
from svmqp.auditing.elimination import by_elimination, by_own_rule
from svmqp.auditing.findings import Cause, CauseKind, Trial, is_far_better
from svmqp.auditing.judging import Judgement
from svmqp.auditing.recorded import Setting, differing_settings, restored
from svmqp.errors import InputError, NotSeparableError
from svmqp.verification.assessment import Verdict

_LEAST_SECONDS = 5.0
_NO_VALID_PROBLEM = (InputError, NotSeparableError)


class _Search:
    def __init__(self, parts: list[Judgement]) -> None:
        self._parts, self._case, self._model = parts, parts[0].case, parts[0].case.model
        self._claims = [part.claim for part in parts]
        self._failed = [part for part in parts if part.assessment.verdict is not Verdict.OPTIMAL]
        self._gap = max(part.assessment.gap for part in parts)
        self._has_dual = all(claim.solution.has_dual for claim in self._claims)
        # A variant may be far harder to solve than the case itself, and is not worth much longer.
        spent = max(part.optimum.info.seconds if part.optimum else 0 for part in parts)
        seconds = min(max(_LEAST_SECONDS, 5 * spent), parts[0].seconds or np.inf)
        self._judge = replace(parts[0], seconds=seconds, witness_tol=max(parts[0].tol / 100, 1e-12))

    def _if_it_fits(self, case: Case) -> list[Judgement]:
        """The variant's parts, or none."""
        parts = []
        try:
            for claim in claims_of(case):
                parts.append(self._judge.of(case, claim))
                if not parts[-1].fits:
                    return []
        except _NO_VALID_PROBLEM:
            return []
        return parts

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
        except _NO_VALID_PROBLEM:
            return 1.0

    def _rules_out_a_stop(self, parts: list[Judgement]) -> bool:
        """A w that stopped short is near the optimum of many a variant, above all of a lower C."""
        gap = max(part.assessment.gap for part in parts)
        C, before = (claim.solution.problem.C for claim in (parts[0].claim, self._claims[0]))
        return is_far_better(gap, self._gap) and (before <= C or gap < self._judge.tol / 100)

    def _first_to_fit(self, variants: Iterable[Trial]) -> list[Cause]:
        doubtful: list[Cause] = []
        for trial in variants:
            if not (parts := self._if_it_fits(trial.case)):
                continue
            if self._has_dual or self._rules_out_a_stop(parts):
                return [Cause(trial.kind, f"{trial.words}, the model fits.")]
            text = f"{trial.condition}, the model fits. But an early stop could give this w too."
            doubtful = doubtful or [Cause(CauseKind.UNCLEAR, text)]
        return doubtful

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
        if trial is None or not is_far_better(gap, before):
            return []
        return [Cause(trial.kind, f"{trial.words}, the gap falls from {before:.3g} to {gap:.2g}.")]

    def _by_its_record(self, settings: list[Setting]) -> list[Cause]:
        """The settings that matter, and then whatever is still wrong under the model's own."""

        def causes(some: list[Setting], ending: str) -> list[Cause]:
            return [Cause(s.kind, f"It was trained with {s.name}{ending}") for s in some]

        for some in [[one] for one in settings] + [settings] * (len(settings) > 1):
            values = " and ".join(setting.value for setting in some)
            if self._if_it_fits(own := restored(self._case, some)):
                return causes(some, f". With {values}, the model fits.")
        found = causes(settings, f": it records {values}.")
        try:
            parts = [self._judge.of(own, claim) for claim in claims_of(own)]
            if any(part.assessment.verdict is Verdict.NOT_OPTIMAL for part in parts):
                words = "It is not optimal with its own settings either."
                found += [Cause(cause.kind, f"{words} {cause}") for cause in causes_of(parts)]
        except _NO_VALID_PROBLEM:
            pass
        return found

    def _variants(self) -> Iterator[Trial]:
        """The simplest come first, and each search runs only if none before it holds."""
        case, claims, model = self._case, self._claims, self._model
        if self._has_dual:
            yield from searches.of_multipliers(case, claims)
            yield from searches.of_gamma(case, self._gap_of)
        elif not model.refit:  # An estimator records its settings.
            yield from searches.of_w_alone(case, self._failed[0].claim, self._gap_of)
        if not model.refit:
            yield from trials.of_intercepts(case)
        if not case.matches:
            yield from trials.of_scalings(case)
        yield from trials.of_best_b(case, claims)
        if not model.hit_limit:
            yield from trials.of_single_rows(case, claims)

    def causes(self) -> list[Cause]:
        case, claims, failed = self._case, self._claims, self._failed
        if any(claim.missing for claim in claims):
            return self._strays()
        if all(part.is_as_its_tool_leaves_it for part in failed):
            return [by_own_rule(failed)]
        simple = trials.of_own_vectors(case, claims), trials.of_signs(case), trials.of_weights(case)
        found = [cause for variants in simple for cause in self._first_to_fit(variants)]
        is_clear = any(cause.kind is not CauseKind.UNCLEAR for cause in found)
        if not is_clear and (settings := [*differing_settings(case, claims[0].solution.problem)]):
            return self._by_its_record(settings)
        found = found or self._first_to_fit(self._variants()) or self._rough_signs()
        if not found and (last := by_elimination(failed, self._gap_of)):
            found = [last]
        if self._model.hit_limit and not all(part.met_own_tolerance for part in failed):
            text = "An early stop: it recorded that it ran out of iterations before it converged."
            found.append(Cause(CauseKind.EARLY_STOP, text))
        return found


def causes_of(parts: list[Judgement]) -> tuple[Cause, ...]:
    return tuple(_Search(parts).causes())
