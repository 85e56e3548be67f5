"""Settings as scikit-learn expects to find them.

Each is declared once, with ``setting``. That gives it its check, its command-line option and its line in the
estimator's docstring.
"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeVar

from natmal._support.files import is_path
from natmal._support.progress import note
from natmal.errors import InputError

Range = tuple[int, int]  # shortest and longest
_TYPE_OF_DEFAULT = object()


class Rule(NamedTuple):
    """All that is known of a setting but its default. ``setting`` explains the fields."""

    help: str
    group: str | None
    kind: object
    flag: str | None
    choices: Sequence[str]
    least: int | None
    local: bool
    models: Collection[str] | None
    path: bool
    keywords: Collection[str]

    @property
    def description(self) -> str:
        """The help, with any choices that it does not name itself."""
        if set(self.choices) <= set(re.findall(r"[\w-]+", self.help)):
            return self.help
        return f"{self.help} One of: {', '.join(self.choices)}.".strip()

    def is_keyword(self, value: object) -> bool:
        return isinstance(value, str) and value in self.keywords

    def names_a_path(self, value: object) -> bool:
        return self.path and is_path(value) and not self.is_keyword(value)

    def check(self, name: str, value: object) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}; got {value!r}")
        if self.least is None:
            return
        numbers = list(value) if self.kind is tuple and isinstance(value, Iterable) else [value]
        if not numbers or not all(self._allows(number, self.least) for number in numbers):
            noun = "number" if self.kind is float else "whole number"
            raise InputError(f"{name} must be a {noun} of at least {self.least}; got {value!r}")

    def _allows(self, number: object, least: int) -> bool:
        wanted = Real if self.kind is float else Integral
        return isinstance(number, wanted) and least <= float(number) < 2**63


def setting(
    default: object,
    help: str,
    group: str | None = None,
    kind: object = _TYPE_OF_DEFAULT,
    *,
    flag: str | None = None,
    choices: Sequence[str] = (),
    least: int | None = None,
    local: bool = False,
    models: Collection[str] | None = None,
    path: bool = False,
    keywords: Collection[str] = (),
) -> Any:
    """Declare a field of an ``Estimator``.

    Args:
        default: Its value if none is given.
        help: What it means, in whole sentences, for ``--help`` and the docstring.
        group: The panel of ``--help`` that shows it.
        kind: How the command line reads it, if not as the default's type: ``int``, ``float``, ``bool``, ``str``,
            ``Range``, or ``tuple`` for one or more whole numbers. None makes it a setting for Python only.
        flag: Its option, if that is not its name.
        choices: The only values allowed.
        least: The lowest number allowed.
        local: Whether it is left out of a model file's plain settings, as what is particular to a machine is.
        models: The values of the ``model`` setting that use it; None for all. With any other model, a file or
            folder is refused, and another value than the default gets a note.
        path: Whether it names a file or folder. Such a setting is always local.
        keywords: Words that a path setting takes in place of a path. A model file keeps these.

    Returns:
        A dataclass field.
    """
    if kind is _TYPE_OF_DEFAULT:
        kind = type(default)
    rule = Rule(help, group, kind, flag, choices, least, local or path, models, path, keywords)
    return dataclasses.field(default=default, metadata={"rule": rule})


def rules_of(estimator: "type[Estimator]") -> dict[str, Rule]:
    """Each setting's rule. One that a subclass declares again replaces its parent's."""
    rules = {}
    for ancestor in reversed(estimator.__mro__):
        own_fields = vars(ancestor).get("__dataclass_fields__", {})
        for name in inspect.get_annotations(ancestor):
            if name in own_fields and own_fields[name].metadata:
                rules[name] = own_fields[name].metadata["rule"]
    return rules


def defaults_of(estimator: "type[Estimator]") -> dict[str, object]:
    """Each setting's default."""
    return {field.name: field.default for field in dataclasses.fields(estimator)}


def saved_settings(estimator: "Estimator") -> dict[str, object]:
    """The settings that a model file keeps as plain values."""
    values = estimator.get_params()
    rules = rules_of(type(estimator))
    return {name: values[name] for name, rule in rules.items() if not rule.local or rule.is_keyword(values[name])}


@dataclasses.dataclass(eq=False, repr=False)
class Estimator:
    """A subclass adds fields with ``setting``, and changes a default by naming the field again with a plain value."""

    def __repr__(self) -> str:
        arguments = (f"{name}={value!r}" for name, value in self._changed_settings().items())
        return f"{type(self).__name__}({', '.join(arguments)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the settings, as scikit-learn asks for them.

        Args:
            deep: Accepted for scikit-learn; it changes nothing.

        Returns:
            Each setting's value, by its name.
        """
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: object) -> Self:
        """Change settings. They are checked when they are next used.

        Args:
            **params: New values, by the settings' names.

        Returns:
            The estimator itself.
        """
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"There is no setting {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def check(self) -> None:
        """Raise an ``InputError`` if a setting has a value that it cannot take."""
        defaults = defaults_of(type(self))
        for name, rule in rules_of(type(self)).items():
            value = getattr(self, name)
            if value is not None or defaults[name] is not None:
                rule.check(name, value)

    def _changed_settings(self) -> dict[str, object]:
        # Values are compared by repr, since == on an array gives no single answer.
        defaults = defaults_of(type(self))
        return {name: value for name, value in self.get_params().items() if repr(value) != repr(defaults[name])}

    def _uses(self, name: str) -> bool:
        """Whether the chosen model reads this setting. Override it where more than ``model`` decides."""
        models = rules_of(type(self))[name].models
        model = getattr(self, "model", None)
        return models is None or model is None or model in models

    def _unused_settings(self) -> list[str]:
        return [name for name in self._changed_settings() if not self._uses(name)]

    def _refuse_unused_paths(self, names: Iterable[str], user: str) -> None:
        """Refuse a file or folder among these settings, for which ``user``, such as "model='cnn'", has no use."""
        rules = rules_of(type(self))
        for name in names:
            value = getattr(self, name)
            if rules[name].names_a_path(value):
                raise InputError(f"{name}={str(value)!r} cannot be used by {user}. Leave it out, or change the model")

    def _report_unused(self, names: Iterable[str], user: str) -> None:
        """Refuse a file or folder among these settings, and note the others that were given."""
        changed = self._changed_settings()
        given = [name for name in names if name in changed]
        self._refuse_unused_paths(given, user)
        if given:
            note(f"Not used by {user}: {', '.join(given)}")


EstimatorClass = TypeVar("EstimatorClass", bound=type[Estimator])


def with_documented_settings(estimator: EstimatorClass) -> EstimatorClass:
    """Write the ``Args:`` section of an estimator's docstring from its settings, before any other section."""
    rules = rules_of(estimator)
    lines = ["Args:"]
    for name, parameter in inspect.signature(estimator).parameters.items():
        text = f"{name}: {rules[name].description}"
        if parameter.default is not None:
            text += f" Default: ``{parameter.default!r}``."
        lines += textwrap.wrap(text, 112, initial_indent=" " * 4, subsequent_indent=" " * 8)
    introduction, *sections = re.split(r"\n\n(?=\w+:\n)", inspect.cleandoc(estimator.__doc__ or ""))
    estimator.__doc__ = "\n\n".join([introduction, "\n".join(lines), *sections])
    return estimator
