"""Episodes in memory, put in the forms that the engine's log readers take."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tracegap import _core
from tracegap.adapters import name_of
from tracegap.adapters.values import copied
from tracegap.errors import Error

Keywords = dict[str, Any]
#: Its name, its numbers, the names that they stand for, and its ticks of time.
Column = tuple[str, Any, list[str], Any]
#: JSON Lines or CSV, or a table's rows in batches.
Contents = str | Iterable[list[Column]]

_LARGEST_EXACT = 2**53
# Floats with so few values are likely symbols, which must be spelled as they print.
_MOST_FLOAT_SYMBOLS = 1024
# A wider vector stays one column, since a table may have only so many.
_MOST_NUMBERS = 1024
NO_TICKS = np.empty(0, np.int64)


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "iloc")


def is_recording(data: Any) -> bool:
    if isinstance(data, list | tuple):
        # gymnax gives an environment with its parameters.
        return not any(hasattr(each, "step") for each in data[:1])
    return (
        isinstance(data, np.ndarray | Mapping)
        or _is_frame(data)
        or hasattr(data, "iterate_episodes")
    )


def _kind(values: Any) -> str:
    return getattr(getattr(values, "dtype", None), "kind", "O")


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def cell_text(value: Any) -> str:
    if type(value) is str:
        return value
    try:
        return name_of(value)
    except Error:
        # A date or a decimal is what a CSV file would make of it.
        return str(value)


def _coded(values: Iterable[Any]) -> tuple[Any, list[str]]:
    codes: dict[str, int] = {}
    numbers = [
        np.nan if _is_missing(value) else codes.setdefault(cell_text(value), len(codes))
        for value in values
    ]
    return np.array(numbers, float), list(codes)


def _column(values: Any) -> tuple[Any, list[str]]:
    """Numbers, or indices with the names that they stand for."""
    kind = _kind(values)
    if hasattr(values, "factorize") and kind not in "iuf":
        try:
            codes, distinct = values.factorize()
        except (TypeError, NotImplementedError):
            return _coded(values)
        return np.where(codes < 0, np.nan, codes), list(map(cell_text, distinct.tolist()))
    if kind not in "biuf" or np.ndim(values) > 1:
        return _coded(values)
    if hasattr(values, "to_numpy"):
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        numbers = np.asarray(values, float)
    if kind in "iu" and np.nanmax(np.abs(numbers), initial=0) >= _LARGEST_EXACT:
        return _coded(values)
    if kind == "f" and values.dtype.itemsize < numbers.itemsize:
        distinct = np.unique(numbers[: 16 * _MOST_FLOAT_SYMBOLS])
        if len(distinct) <= _MOST_FLOAT_SYMBOLS:
            distinct, places = np.unique(numbers, return_inverse=True)
            numbers = distinct.astype(f"f{values.dtype.itemsize}").astype(str).astype(float)[places]
    return np.ascontiguousarray(numbers), []


def _columns(title: str, values: Any) -> Iterator[Column]:
    """A column of vectors becomes one for each of their numbers, which is far quicker to read."""
    if isinstance(values, Mapping):
        for key, part in values.items():
            yield from _columns(f"{title}/{key}", part)
        return
    if isinstance(values, str | bytes) or not np.iterable(values):
        return
    if _kind(values) == "O" and isinstance(next(iter(values), None), np.ndarray | list):
        with suppress(ValueError):
            stacked = np.array(list(values))
            values = stacked if stacked.dtype.kind in "biuf" else values
    if _kind(values) in "biuf" and np.ndim(values) == 2 and values.shape[1] <= _MOST_NUMBERS:
        for i, part in enumerate(np.asarray(values).T):
            yield f"{title}_{i}" if values.shape[1] > 1 else title, *_column(part), NO_TICKS
    elif _kind(values) in "Mm":
        times = np.ascontiguousarray(values, values.dtype.base)
        yield title, np.empty(0), [], times.view(np.int64)
    else:
        yield title, *_column(values), NO_TICKS


def columns_of(table: Any) -> list[Column]:
    if _is_frame(table) and any(each not in (None, *table.columns) for each in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    return [column for title, values in table.items() for column in _columns(str(title), values)]


def _by_step(values: Any) -> Any:
    """Minari keeps a dict or a tuple of arrays, each with a row for each step."""
    if isinstance(values, Mapping):
        values = tuple(values[key] for key in sorted(values))
    if not isinstance(values, tuple):
        return values
    parts = [np.asarray(_by_step(part)) for part in values]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def _minari_episodes(dataset: Any) -> Iterator[dict[str, Any]]:
    for episode in dataset.iterate_episodes():
        yield {
            "id": episode.id,
            "observations": _by_step(episode.observations),
            "actions": _by_step(episode.actions),
            "rewards": episode.rewards,
            "terminations": episode.terminations,
            "truncations": getattr(episode, "truncations", False),
        }


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    # The steps of an RLDS episode are a data set of their own.
    is_steps = isinstance(value, Iterable) and not isinstance(
        value, set | frozenset | bytes | Mapping
    )
    return list(value) if is_steps else cell_text(value)


def _line(episode: Any) -> str:
    if hasattr(episode, "model_dump"):
        episode = episode.model_dump()
    if _is_frame(episode):
        episode = episode.to_dict("list")
    elif hasattr(episode, "tolist") and np.ndim(episode) > 0:
        episode = {"observations": episode}
    elif not isinstance(episode, Mapping):
        if not isinstance(episode, Iterable):
            raise Error(
                f"an episode is a sequence, and {episode!r} is not. Give [[x] for x in values] if "
                "the values are independent draws, or [values] if they are one episode."
            )
        # A generator may yield one buffer again and again.
        episode = {
            "trace": list(map(copied, episode) if isinstance(episode, Iterator) else episode)
        }
    return json.dumps(dict(episode), default=_plain)


def _is_index(keys: Iterable[Any]) -> bool:
    return all(not isinstance(key, str) or key.isdigit() for key in keys)


def _without_orient(data: Mapping[Any, Any]) -> Any:
    """Whichever way pandas has put a frame in a dict, its columns or its rows."""
    if {"schema", "data"} <= data.keys():
        names = [each["name"] for each in data["schema"]["fields"] if each["name"] != "index"]
        return {name: [row[name] for row in data["data"]] for name in names}
    if {"columns", "data"} <= data.keys():
        return {name: [row[i] for row in data["data"]] for i, name in enumerate(data["columns"])}
    if not data or not all(isinstance(each, Mapping) for each in data.values()):
        return data
    if _is_index(data):
        return list(data.values())
    first = next(iter(data.values()))
    is_by_row = _is_index(first) or all(map(np.isscalar, first.values()))
    if is_by_row and all(each.keys() == first.keys() for each in data.values()):
        return {name: [cells[row] for row in first] for name, cells in data.items()}
    return data


def contents_of(data: Any) -> Contents:
    if isinstance(data, Mapping):
        data = _without_orient(data)
    is_table = _is_frame(data) or isinstance(data, Mapping)
    if is_table and {"prompt", "messages"} & {str(title).lower() for title in data}:
        columns = {str(title): list(data[title]) for title in data}
        data = [
            {title: cell for title, cell in zip(columns, row, strict=True) if not _is_missing(cell)}
            for row in zip(*columns.values(), strict=True)
        ]
    if _is_frame(data) or isinstance(data, Mapping):
        return [columns_of(data)]
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [columns_of({title: data[title] for title in data.dtype.names})]
    episodes = _minari_episodes(data) if hasattr(data, "iterate_episodes") else data
    # Each is written down before the next is drawn, which may reuse its buffer.
    return "\n".join(map(_line, episodes))


def log_of(data: Any, name: str, keywords: Keywords) -> _core.Log:
    if isinstance(data, _core.Log):
        return data
    # A text is whole, so "no" is not a "not" whose record stopped.
    if isinstance(data, list | tuple) and all(isinstance(each, str) for each in data):
        keywords = {"complete": True} | keywords
    if not (contents := contents_of(data)):
        raise Error(f"{name} has no episodes.")
    return _core.log_from(contents, name, keywords)
