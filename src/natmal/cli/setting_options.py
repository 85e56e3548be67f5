"""A task's settings as a command's options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from natmal.errors import InputError
from natmal.tasks.parameters import Estimator, Range, Rule

Command = Callable[..., None]


def _parsed(name: str, rule: Rule, value: Any) -> Any:
    if rule.choices:
        return value.lower()
    if rule.kind not in (tuple, Range):
        return value
    try:
        numbers = tuple(map(int, value.lower().replace("-", ",").replace("x", ",").split(",")))
    except ValueError:
        raise InputError(f"--{name.replace('_', '-')} takes numbers, such as 2-4 or 3,4,5; got {value!r}") from None
    return numbers if rule.kind is tuple else None if numbers == (0,) else numbers * (1 + (len(numbers) == 1))


def _parameter(name: str, rule: Rule, default: Any) -> inspect.Parameter:
    """Left out, it is None, and the task's own default holds."""
    help = " ".join([rule.help, ", ".join(rule.choices) + "." * bool(rule.choices)]).strip()
    if isinstance(default, tuple):
        default = ("-" if rule.kind is Range else ",").join(map(str, default))
    shown = default is not None and default is not False and ("on" if default is True else str(default))
    option = Option(*filter(None, [rule.flag]), help=help, rich_help_panel=rule.group, show_default=shown)
    kind: Any = str if rule.kind in (tuple, Range) else rule.kind
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def with_settings(settings: type[Estimator]) -> Callable[[Command], Command]:
    """Replace a command's first parameter, a dict, by an option for each of these settings."""
    rules = {name: rule for name, rule in settings.rules().items() if rule.kind}
    defaults = {field.name: field.default for field in dataclasses.fields(settings)}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            chosen = {name: value for name in rules if (value := given.pop(name)) is not None}
            command({name: _parsed(name, rules[name], value) for name, value in chosen.items()}, **given)

        own = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(command).parameters.values()][1:]
        added = [
            _parameter(name, rules[name], defaults[name]) for name in sorted(rules, key=lambda name: name != "model")
        ]
        parameters = [*own[:2], *added, *own[2:]]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
