"""Settings as scikit-learn expects to find them. Each carries its rule and its help, which the command line shows."""

import dataclasses
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from natmal.errors import InputError

Range = tuple[int, int]  # shortest and longest


class Rule(NamedTuple):
    help: str
    group: str | None
    kind: Any  # int, float, bool, str, Range, or tuple for one or more whole numbers; None is for Python only
    flag: str | None
    choices: Sequence[str]
    least: int | None
    local: bool  # a path, a function or something particular to a machine, which a model file leaves out

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}; got {value!r}")
        if self.least is None:
            return
        wanted, noun = (Real, "number") if self.kind is float else (Integral, "whole number")
        for each in (list(value) or [None]) if self.kind is tuple and isinstance(value, Iterable) else [value]:
            if not isinstance(each, wanted) or not self.least <= float(each) < 2**63:
                raise InputError(f"{name} must be a {noun} of at least {self.least}; got {value!r}")


def setting(
    default: Any,
    help: str,
    group: str | None = None,
    kind: Any = "as the default",
    *,
    flag: str | None = None,
    choices: Sequence[str] = (),
    least: int | None = None,
    local: bool = False,
) -> Any:
    rule = Rule(help, group, type(default) if isinstance(kind, str) else kind, flag, choices, least, local)
    return dataclasses.field(default=default, metadata={"rule": rule})


@dataclasses.dataclass(eq=False, repr=False)
class Estimator:
    """A subclass adds fields with ``setting``, and changes a default by naming the field again with a plain value."""

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        fields = (
            field for each in cls.__mro__[::-1] if dataclasses.is_dataclass(each) for field in dataclasses.fields(each)
        )
        return {field.name: field.metadata["rule"] for field in fields if field.metadata}

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={value!r}"
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) is not field.default and repr(value) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"There is no setting {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def plain_params(self) -> dict[str, Any]:
        """The settings that a model file keeps."""
        return {name: getattr(self, name) for name, rule in self.rules().items() if not rule.local}

    def check(self) -> None:
        for name, rule in self.rules().items():
            if getattr(self, name) is not None or self.__dataclass_fields__[name].default is not None:
                rule.check(name, getattr(self, name))
