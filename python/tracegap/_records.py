"""Builds typed records from the engine's JSON."""

import types
import typing
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, TypeVar

RecordT = TypeVar("RecordT", bound="Record")


@dataclass(frozen=True)
class Record:
    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    @classmethod
    def from_json(cls: type[RecordT], json: dict[str, Any]) -> RecordT:
        kinds = _field_types(typing.cast(type, cls))
        return cls(**{name: _converted(json[name], kinds[name]) for name in kinds if name in json})


@cache
def _field_types(record: type[Record]) -> dict[str, Any]:
    hints = typing.get_type_hints(record)
    return {each.name: hints[each.name] for each in fields(record)}


def _converted(value: Any, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin in (types.UnionType, typing.Union):
        return _converted(value, arguments[0])
    if origin is list:
        return [_converted(item, arguments[0]) for item in value]
    if origin is tuple:
        return tuple(_converted(item, arguments[0]) for item in value)
    if kind is float and isinstance(value, str):
        # JSON has NaN and the infinities as strings.
        return float(value)
    if origin is None and isinstance(kind, type) and issubclass(kind, Record):
        return kind.from_json(value)
    return value
