"""What the page shows of any model: its facts, its scores and its learning curves."""

from collections.abc import Mapping

from natmal.report.subjects import Content
from natmal.tasks.protocol import History, Summary

_VALIDATION = "validation_"
_SHOWN_WITH_ROWS = ("classes", "confusion")  # prediction_content has these, with the rows behind each number


def _scalars(summary: Summary) -> Content:
    return {name: value for name, value in summary.items() if isinstance(value, str | int | float)}


def facts(description: Summary) -> Content:
    """The sizes and settings in a model's description, but for those that are switched off."""
    scalars = _scalars(description).items()
    return {name: value for name, value in scalars if value is not False and not name.startswith(_VALIDATION)}


def _tables(summary: Summary) -> list[Content]:
    """As lists, since JavaScript would put the keys that are numbers first."""
    tables = []
    for name, table in summary.items():
        if isinstance(table, Mapping) and table and name not in _SHOWN_WITH_ROWS:
            columns = list(next(iter(table.values())))
            rows = [[str(key), *(row[column] for column in columns)] for key, row in table.items()]
            tables.append({"name": name, "columns": columns, "rows": rows})
    return tables


def scores(summary: Summary, heading: str) -> Content:
    """The result of an ``evaluate``: its single figures and its tables."""
    return {
        "heading": heading,
        "figures": _scalars(summary),
        "interval": summary.get("accuracy_interval"),
        "tables": _tables(summary),
    }


def validation_scores(description: Summary) -> Content | None:
    """The scores that a model keeps from its training, if it has any."""
    kept = {
        name.removeprefix(_VALIDATION): value
        for name, value in description.items()
        if name.startswith(_VALIDATION) and value is not None
    }
    return scores(kept, "On rows held out of training") if kept else None


def curves(history: History) -> dict[str, list[float]]:
    """Each measure's value after every epoch."""
    epochs = [epoch if isinstance(epoch, dict) else {"loss": epoch} for epoch in history]
    if not epochs:
        return {}
    return {name: [epoch[name] for epoch in epochs] for name in epochs[0]}
