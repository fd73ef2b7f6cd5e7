"""On random small problems of every kind, nothing that a certificate says is ever false.

`tests/soundness/` has the problems, the exact truth and the checks. For more seeds, run
`tests/run_soundness.py`.
"""

from dataclasses import replace

import numpy as np
import pytest
from soundness.answers import Facts
from soundness.cases import Case
from soundness.data import LINEAR
from soundness.trial import NO_TRUTH, Trial, Truth, statements_of

import svmqp

BATCH = 100
# Each of these once gave a false statement or a crash.
REGRESSIONS = (
    47, 171, 581, 648, 686, 1035, 1138, 1835, 3163, 3934, 4181, 5872, 6223, 6928, 9674, 13551,
    13558, 14607, 15284, 20483, 21161, 34811, 40185, 46464, 106829, 113728, 116917, 135589,
    155446, 162869, 172985, 174728, 178020, 303939, 407940, 412661, 413428, 422393, 445045,
    454851, 472352, 489985,
)  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(
    "seeds",
    [REGRESSIONS, *(range(k, k + BATCH) for k in range(0, 1000, BATCH))],
    ids=lambda seeds: seeds[0],
)
def test_certificates_claim_nothing_false(seeds):
    trials = [Trial(seed).run() for seed in seeds]
    assert {trial.seed: trial.faults for trial in trials if trial.faults} == {}
    assert not any(trial.counts["problems by outcome", NO_TRUTH] for trial in trials)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("lower", {"lower": 0.25 + 1e-16}),
        ("upper", {"upper": 0.25 - 1e-16}),
        ("primal", {"primal": 0.26}),
        ("b_bounds", {"b_bounds": (-1.9999999, 0)}),
        ("b_unique", {"b_unique": False}),
        ("proven", {"position": np.array(["outside_margin"] * 3), "proven": np.ones(3, bool)}),
        ("w_is_zero", {"w_is_zero": True}),
        ("an unknown sentence", {"reason": "It is perfect."}),
    ],
)
def test_the_checks_notice_a_false_statement(name, change):
    arguments = {"y": [1, 1, -1], "C": 1, "loss": "hinge"}
    case = Case("Classification", [[3, 3], [4, 3], [1, 1]], LINEAR, arguments)
    solution = svmqp.solve(case.problem())
    certificate, facts = svmqp.verify(solution), Facts(case, Truth(case).optima, solution)
    assert all(is_true for *_, is_true in statements_of(certificate, facts))
    false = [
        name
        for name, _, is_true in statements_of(replace(certificate, **change), facts)
        if not is_true
    ]
    assert name in false
