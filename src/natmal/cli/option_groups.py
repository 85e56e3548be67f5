"""Options that a command takes as one argument: a dataclass, each of whose fields is an option."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args, get_origin

Command = Callable[..., None]


class Without:
    """Leaves some of a group's options out of a command: ``Annotated[ReadingOptions, Without("prose")]``."""

    def __init__(self, *names: str) -> None:
        self.names = names


def set_parameters(command: Command, parameters: Sequence[inspect.Parameter]) -> None:
    """Make Typer see these parameters in place of a command's own."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}


def _group_in(annotation: Any) -> tuple[Any, list[inspect.Parameter]] | None:
    """The dataclass that an annotation names, if it names one, and those of its fields that are options."""
    group, *marks = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    if not (inspect.isclass(group) and dataclasses.is_dataclass(group)):
        return None
    left_out = {name for mark in marks for name in mark.names}
    return group, [field for field in inspect.signature(group).parameters.values() if field.name not in left_out]


def with_groups_expanded(command: Command) -> Command:
    """Replace each parameter that is a group by its options, and gather their values again for the command."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for parameter in inspect.signature(command).parameters.values():
        if found := _group_in(parameter.annotation):
            groups[parameter.name] = found
            parameters += found[1]
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        gathered = {
            name: group(**{field.name: given.pop(field.name) for field in fields})
            for name, (group, fields) in groups.items()
        }
        command(**given, **gathered)

    set_parameters(run, [each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    return run
