"""The files that labelling writes."""

from pathlib import Path
from typing import NamedTuple, Self

from natmal._support.files import local_path
from natmal._support.json_values import json_text
from natmal.labelling.answers import Answer, typed_labels
from natmal.labelling.sheet import LabelSheet
from natmal.readers.labels import pick_marks
from natmal.tasks.protocol import Columns
from natmal.writers.table_writer import table_writer

_FORMATS_WITH_LISTS = (".jsonl", ".json", ".parquet")
_KEPT_FORMATS = (".xlsx", ".csv", ".tsv", *_FORMATS_WITH_LISTS)


class Outputs(NamedTuple):
    model: Path
    table: Path
    journal: Path

    @classmethod
    def beside(cls, model: Path, data: str) -> Self:
        """The table has the data's format if that can be written, and is CSV otherwise."""
        model, suffix = local_path(model), Path(data).suffix.lower()
        table = model.with_name(f"{model.stem}.labelled{suffix if suffix in _KEPT_FORMATS else '.csv'}")
        return cls(model, table, model.with_name(f"{model.stem}.labels.jsonl"))


def write_labelled(path: Path, sheet: LabelSheet, answers: dict[str, Answer], predictions: Columns | None) -> None:
    """Write every row with either its given label or its predicted one. ``predictions`` are of the distinct texts."""
    first_rows = sheet.first_rows()
    place_of = {text: place for place, text in enumerate(first_rows)}
    known = [answers.get(text) for text in sheet.plain_texts]
    given = typed_labels([answer and answer.other_rows.get(row, answer.labels) for row, answer in enumerate(known)])
    if [] in given and path.suffix not in _FORMATS_WITH_LISTS:  # an empty cell would say that it is not labelled yet
        given = [None if labels is None else json_text(labels) for labels in given]
    marks: list[str | None] = [None] * len(given)
    places: list[int | None] = [None] * len(given)
    for row, text in enumerate(sheet.plain_texts):
        if given[row] is None:
            places[row] = place_of.get(text)
        elif mark := answers[text].mark:
            # A copy of a random row was not drawn itself, and must not count towards the score.
            marks[row] = mark if first_rows.get(text) == row else pick_marks.CHOSEN
    added = {
        name: [None if place is None or not predictions else predictions[name][place] for place in places]
        for name in ("predicted", "probability")
    }
    with table_writer(path) as writer:
        writer.write(sheet.whole(), added | {pick_marks.COLUMN: marks, sheet.label_name: given})
