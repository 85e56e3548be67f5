"""A task's settings as a command's options."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from natmal.cli.option_groups import Command, set_parameters
from natmal.errors import InputError
from natmal.tasks.parameters import Estimator, Range, Rule, defaults_of, rules_of


def _numbers_in(name: str, text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in re.split("[-,xX]", text))
    except ValueError:
        raise InputError(f"--{name.replace('_', '-')} takes numbers, such as 2-4 or 3,4,5; got {text!r}") from None


def _parsed(name: str, rule: Rule, value: Any) -> object:
    """The setting's value, from what Typer made of its option."""
    if rule.choices:
        return value.lower()
    if rule.kind is tuple:
        return _numbers_in(name, value)
    if rule.kind is not Range:
        return value
    numbers = _numbers_in(name, value)
    if numbers == (0,):
        return None
    if len(numbers) == 1:
        return numbers[0], numbers[0]
    return numbers


def _shown_default(rule: Rule, default: object) -> str | bool:
    """The default as the user would type it, or False to show none."""
    if default is None or default is False:
        return False
    if default is True:
        return "on"
    if isinstance(default, tuple):
        separator = "-" if rule.kind is Range else ","
        return separator.join(map(str, default))
    return str(default)


def _parameter(name: str, rule: Rule, default: object) -> inspect.Parameter:
    """An option that is None when it is left out, so that the task's own default holds."""
    flags = [rule.flag] if rule.flag else []
    shown = _shown_default(rule, default)
    option = Option(*flags, help=rule.description, rich_help_panel=rule.group, show_default=shown)
    kind: Any = str if rule.kind in (tuple, Range) else rule.kind
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_settings(settings: type[Estimator]) -> Callable[[Command], Command]:
    """Replace a command's first parameter, a dict, by an option for each of these settings."""
    rules = {name: rule for name, rule in rules_of(settings).items() if rule.kind}
    defaults = defaults_of(settings)
    model_first = sorted(rules, key=lambda name: name != "model")
    added = [_parameter(name, rules[name], defaults[name]) for name in model_first]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: object) -> None:
            chosen = {}
            for name, rule in rules.items():
                value = given.pop(name)
                if value is not None:
                    chosen[name] = _parsed(name, rule, value)
            command(chosen, **given)

        _, *own = (each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(command).parameters.values())
        parameters = [*own[:2], *added, *own[2:]]  # the data and the output stay first
        set_parameters(run, parameters)
        return run

    return decorate
