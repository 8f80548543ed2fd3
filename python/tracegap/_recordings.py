"""Episodes in memory, put in the forms that the engine's log readers take."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tracegap import _core
from tracegap.adapters import name_of
from tracegap.adapters.values import copied
from tracegap.errors import Error

Keywords = dict[str, Any]

_LARGEST_EXACT = 2**53
# Floats with so few values are likely symbols, which must be spelled as they print.
_MOST_FLOAT_SYMBOLS = 1024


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


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _coded(values: Iterable[Any]) -> tuple[Any, list[str]]:
    codes: dict[str, int] = {}
    numbers = [
        np.nan
        if type(value) is not str and _is_missing(value)
        else codes.setdefault(value if type(value) is str else name_of(value), len(codes))
        for value in values
    ]
    return np.array(numbers, float), list(codes)


def _column(values: Any) -> tuple[Any, list[str]]:
    """Numbers, or indices with the names that they stand for."""
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    if hasattr(values, "factorize") and kind not in "iufM":
        try:
            codes, distinct = values.factorize()
        except TypeError:
            return _coded(values)
        return np.where(codes < 0, np.nan, codes), [name_of(each) for each in distinct]
    if kind == "M":
        times = np.asarray(values, "datetime64[us]")
        return np.where(np.isnat(times), np.nan, times.astype(float)), []
    if kind not in "iuf" or np.ndim(values) > 1:
        return _coded(values)
    if hasattr(values, "to_numpy"):
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        numbers = np.asarray(values, float)
    if kind in "iu" and np.nanmax(np.abs(numbers), initial=0) >= _LARGEST_EXACT:
        return _coded(values)
    if kind == "f" and values.dtype.itemsize < numbers.itemsize:
        distinct, places = np.unique(numbers, return_inverse=True)
        if len(distinct) <= _MOST_FLOAT_SYMBOLS:
            numbers = distinct.astype(f"f{values.dtype.itemsize}").astype(str).astype(float)[places]
    return np.ascontiguousarray(numbers), []


def _from_table(table: Any, name: str, keywords: Keywords) -> _core.Log:
    if _is_frame(table) and any(each not in (None, *table.columns) for each in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    columns = [(str(title), *_column(values)) for title, values in table.items()]
    return _core.log_from_columns(columns, name, keywords)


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
        }


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else name_of(value)


def _line(episode: Any) -> str:
    if _is_frame(episode):
        episode = episode.to_dict("list")
    elif hasattr(episode, "tolist") and np.ndim(episode) > 0:
        episode = {"observations": episode}
    elif not isinstance(episode, Mapping):
        if not isinstance(episode, Iterable):
            raise Error(f"an episode is a sequence, and {episode!r} is not. Give a list of them.")
        # A generator may yield one buffer again and again.
        episode = {
            "trace": list(map(copied, episode) if isinstance(episode, Iterator) else episode)
        }
    return json.dumps(dict(episode), default=_plain)


def log_of(data: Any, name: str, keywords: Keywords) -> _core.Log:
    if _is_frame(data) or isinstance(data, Mapping):
        return _from_table(data, name, keywords)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_table({title: data[title] for title in data.dtype.names}, name, keywords)
    episodes = _minari_episodes(data) if hasattr(data, "iterate_episodes") else data
    # Each is written down before the next is drawn, which may reuse its buffer.
    text = "\n".join(map(_line, episodes))
    if not text:
        raise Error(f"{name} has no episodes.")
    return _core.parse_log(text, name, keywords)
