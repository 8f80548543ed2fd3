"""Typed records, built from the engine's fields."""

import types
import typing
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from typing_extensions import Self, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Record:
    """Every subclass is a frozen dataclass."""

    _takes_keywords_only = False

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=cls._takes_keywords_only)(cls)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        readers = _readers(typing.cast(type, cls))
        return cls(**{name: read(json[name]) for name, read in readers if name in json})


class Rendered:
    """A field that may be given as a function, which is called when the field is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, record: Record, value: Any) -> None:
        vars(record)[self._name] = "" if value is self else value

    def __get__(self, record: Record | None, owner: type) -> Any:
        if record is None:
            return self
        if callable(value := vars(record)[self._name]):
            value = vars(record)[self._name] = value()
        return value


@cache
def _readers(record: type[Record]) -> list[tuple[str, Callable[[Any], Any]]]:
    hints = typing.get_type_hints(record)
    return [(each.name, _reader(hints[each.name])) for each in fields(record)]


def _reader(kind: Any) -> Callable[[Any], Any]:
    """What turns plain values into this type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        # Of a name or a list of numbers, only the list needs any work.
        *_, last = (each for each in arguments if each is not types.NoneType)
        kept = types.NoneType | str if str in arguments else types.NoneType
        read = _reader(last)
        return lambda value: value if isinstance(value, kept) else read(value)
    if origin in (list, tuple):
        # A matrix may have millions of numbers.
        read = float if kind == list[float] else _reader(arguments[0])
        return lambda items: origin(map(read, items))
    if kind is float:
        # JSON has NaN and the infinities as strings.
        return lambda value: float(value) if isinstance(value, str) else value
    if origin is None and issubclass(kind, Record | dict):
        return kind.from_json if issubclass(kind, Record) else typing.cast(type, kind)
    return lambda value: value
