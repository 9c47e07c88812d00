"""An annotation tool's record as one row: the columns that were imported, and each question's answers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from smm4h.data.columns import matching_columns
from smm4h.data.fields import Record, nested, object_at, objects_at, text_at
from smm4h.data.layout import Layout
from smm4h.data.table import cell_text
from smm4h.data.votes import BETWEEN_VOTES

PRODIGY_ANSWERS = {"accept": "1", "reject": "0"}
ARGILLA_SUBMITTED = (None, "submitted")


def _row(record: Record, imported: Record, answers: Iterable[tuple[str, Any]]) -> list[Record]:
    """Lift the imported fields over the tool's own, and give each question a column, also named under `answers`."""
    votes = defaultdict(list)
    for question, answer in answers:
        votes[question].append(cell_text(answer))
    cells = {question: BETWEEN_VOTES.join(given) for question, given in votes.items()}
    return [record | imported | cells | {"answers": cells}]


def _with_text(fields: Record) -> Record:
    """Name the text where it is the only field shown to annotators, whatever it was called."""
    if len(fields) == 1 and not matching_columns(list(map(str, fields)), "text", Layout()):
        return fields | {"text": next(iter(fields.values()))}
    return fields


def prodigy_task(task: Record) -> list[Record]:
    """Read a choice among options, or a yes or no to one label. Only an accepted task keeps its `label`."""
    answer = text_at(task, "answer")
    if "options" in task or "accept" in task:
        asked = ("choice", task.get("accept") if answer == "accept" else None)
    else:
        asked = (text_at(task, "label") or "accepted", PRODIGY_ANSWERS.get(answer))
    if answer != "accept" and "label" in task:
        task = task | {"label": None}
    return _row(task, {key: value for key, value in object_at(task, "meta").items() if key not in task}, [asked])


def _submitted(task: Record) -> list[Record]:
    given = objects_at(task, "annotations") or objects_at(task, "completions")
    return [annotation for annotation in given if not (annotation.get("was_cancelled") or annotation.get("skipped"))]


def label_studio_task(task: Record) -> list[Record]:
    """Read the choices of each annotation that was not skipped. A model's predictions are no annotations."""
    answers = [
        (text_at(result, "from_name") or "choice", value.get("choices", value.get("rating")))
        for annotation in _submitted(task)
        for result in objects_at(annotation, "result")
        # One that has a start is about a span, and not the whole post.
        if (value := object_at(result, "value")).keys() & {"choices", "rating"} and "start" not in value
    ]
    return _row(task, _with_text(object_at(task, "data")), answers)


def label_studio_row(row: Record) -> list[Record]:
    """Read one annotation of the JSON-MIN or CSV form, in which several choices are an object and one is a name."""
    return [{name: object_at(row, name).get("choices", value) for name, value in row.items()}]


def label_studio_blanks(cell: str, task: Record) -> str:
    """An annotation in which nothing was chosen leaves no answer, and says that no label applies."""
    votes = cell.split(BETWEEN_VOTES) if cell else []
    return BETWEEN_VOTES.join(votes + ["[]"] * (len(_submitted(task)) - len(votes)))


def doccano_blanks(cell: str, _: Record) -> str:
    """A post that nobody has labelled has an empty list."""
    return "" if cell == "[]" else cell


def argilla_record(record: Record) -> list[Record]:
    """Read the submitted responses, in Argilla's nested or flat form. A model's suggestions are no responses."""
    responses = object_at(record, "responses")
    given = {question: objects_at(responses, question) for question in responses}
    for name in record:
        if name.endswith(".responses") and isinstance(values := nested(record[name]), list):
            states = nested(record.get(f"{name}.status"))
            states = states if isinstance(states, list) else [None] * len(values)
            pairs = zip(values, states, strict=False)
            given[name.removesuffix(".responses")] = [{"value": value, "status": state} for value, state in pairs]
        elif name.endswith("-suggestion"):
            given[name.removesuffix("-suggestion")] = objects_at(record, name.removesuffix("-suggestion"))
    answers = [
        (question, response.get("value") if response.get("status") in ARGILLA_SUBMITTED else None)
        for question, each in given.items()
        for response in each or [{}]
    ]
    fields = object_at(record, "fields") or object_at(record, "inputs")
    return _row(record, object_at(record, "metadata") | _with_text(fields), answers)
