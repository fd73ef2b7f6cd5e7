"""A custom model's solution as JSON data, from which it can be verified again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp._display.tables import plain
from svmqp._numerics.types import Array
from svmqp.custom.answer import CustomSolution, Source, checked_answer, source_of
from svmqp.custom.conic.assessment import Witness
from svmqp.custom.conic.auxiliaries import with_tight_auxiliaries
from svmqp.custom.conic.repair import feasible_value
from svmqp.custom.conic_model import ConicModel
from svmqp.custom.saved_model import decode_model, decode_vector, encode_model
from svmqp.custom.verify import completed
from svmqp.errors import InputError
from svmqp.files.saved import CUSTOM_FORMAT, VERSION
from svmqp.problems.record import SolveInfo, Status
from svmqp.solvers.clock import Clock
from svmqp.verification.assessment import Verdict

_TOL = 1e-7  # for the variables that an answer left out


def _tight(model: ConicModel, values: Mapping[str, Array], clock: Clock) -> Array:
    own = model.x_of(values)[: model.own_count]
    if (x := with_tight_auxiliaries(model.program, own, model.is_own_row, clock)) is None:
        raise InputError("The model's expressions are not all defined at this answer.")
    return x[model.own_count :]


@np.errstate(all="ignore")
def encode_solution(solution: CustomSolution) -> dict[str, Any]:
    model, witness, coefficients = source_of(solution)
    with Clock(None, _TOL, False) as clock:
        values = completed(solution, _TOL, clock).values
        auxiliary = witness.point.x[model.own_count :] if witness else _tight(model, values, clock)
    return {
        "format": CUSTOM_FORMAT,
        "version": VERSION,
        "status": solution.status.value,
        "info": solution.info and solution.info.to_dict(),
        "answer": {
            "values": plain(values),
            "multipliers": plain(solution.multipliers),
            "coefficients": coefficients,
            "auxiliary": auxiliary,
            "z": witness and witness.z,
            "z_low": witness and witness.z_low,
        },
        "model": encode_model(model),
    }


def _witness(model: ConicModel, x: Array, answer: Mapping[str, Any], clock: Clock) -> Witness:
    z, z_low = (
        None if answer[name] is None else decode_vector(answer[name], name, len(model.program.b))
        for name in ("z", "z_low")
    )
    assert z is not None
    witness = Witness(model.program, model.measure(x), z, z_low=z_low)
    value = feasible_value(model.program.nominal, x, witness.strict_sizes, clock)
    return replace(witness, feasible_value=value)


@np.errstate(all="ignore")
def decode_solution(document: Mapping[str, Any]) -> CustomSolution:
    """A file's word is not taken for "optimal", nor for the values of the kinks."""
    answer, status = document["answer"], Status(document["status"])
    model = decode_model(document["model"], decode_vector(answer["auxiliary"], "auxiliary"))
    if answer["values"].keys() != model.shapes.keys():
        raise InputError("It needs a value for each of the model's variables.")
    solution = checked_answer(model, answer["values"], answer["multipliers"])
    info = document["info"] and SolveInfo.from_dict(document["info"])
    with Clock(None, _TOL, False) as clock:
        if info and info.tol < 1 and status is Status.OPTIMAL and answer["z"] is not None:
            witness = _witness(model, model.x_of(solution.values), answer, clock)
            is_shown = witness.assessed(info.tol).verdict is Verdict.OPTIMAL
            if is_shown and plain(model.multipliers_of(witness.z)) == answer["multipliers"]:
                return replace(solution, _source=Source(model, witness), status=status, info=info)
        model.auxiliary = _tight(model, solution.values, clock)
    if (coefficients := answer["coefficients"]) is not None:
        coefficients = np.array(coefficients, dtype=float, ndmin=2)
    status = Status.UNCHECKED if status is Status.OPTIMAL else status
    return replace(solution, _source=Source(model, None, coefficients), status=status, info=info)
