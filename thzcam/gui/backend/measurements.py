"""Several measurements of one result, which share the draws of its errors."""

from collections.abc import Callable, Sequence

from thzcam.control import Control, Stop
from thzcam.errors import InputError
from thzcam.results.measuring.ensemble import Measured
from thzcam.results.result import Result

Question = Callable[[Result], Measured]


def answer(
    result: Result, questions: Sequence[Question], stop: Stop = None
) -> list[Measured | InputError]:
    """One that cannot be answered, such as a hole that is not there, gives its error."""
    answers: list[Measured | InputError] = []
    for question in questions:
        Control(stop).checkpoint()
        try:
            answers.append(question(result))
        except InputError as error:
            answers.append(error)
    return answers
