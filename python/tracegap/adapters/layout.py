"""Where each number of a nested value lies, when all are put end to end."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tracegap.adapters.spaces import is_a, is_continuous, parts_of

# A double holds every whole number up to this one.
_LARGEST_EXACT = 2**53
# A longer tuple of numbers is read as one array, which is much quicker.
_MOST_TUPLE_PARTS = 32


class Misfit(ValueError):
    """A value cannot be laid out. Its text follows the value's name, such as "observation"."""


def _array(value: Any, path: str) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        raise Misfit(f"{path} has rows of different lengths") from None
    if array.dtype.kind != "f" and not np.can_cast(array.dtype, np.float64):
        kind = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise Misfit(f"{path} is not numeric, but of type {kind}")
    return array


def _is_whole(array: Any) -> bool:
    return array.dtype.kind in "biu" or bool(np.all(np.isfinite(array) & (array == array.round())))


def _squeezed(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


@dataclasses.dataclass
class Leaf:
    """One array, or one number."""

    path: str
    shape: tuple[int, ...]
    dtype: Any
    is_whole: bool
    #: Whether it came as an array, as one of NumPy's scalars, or as Python's own number or list.
    form: Literal["array", "scalar", "plain"]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def fitted(self, value: Any, rows: tuple[int, ...] = ()) -> Any:
        array = _array(value, self.path)
        wanted = rows + self.shape
        if array.shape != wanted and _squeezed(array.shape) != _squeezed(wanted):
            shape = array.shape[len(rows) :]
            raise Misfit(f"{self.path} changed its shape from {self.shape} to {shape}")
        is_wide = array.dtype.kind in "iu" and array.itemsize == 8 and array.size > 0
        if is_wide and max(int(array.max()), -int(array.min())) > _LARGEST_EXACT:
            raise Misfit(f"{self.path} holds a whole number above 2**53, which would lose digits")
        return array

    def leaves(self) -> Iterator["Leaf"]:
        yield self

    def parts(self, value: Any) -> Iterator[Any]:
        yield value

    def built(self, arrays: Iterator[Any]) -> Any:
        return next(arrays)


@dataclasses.dataclass
class Group:
    """A dict, a dataclass or a tuple. Its members are sorted by key."""

    path: str
    members: dict[Any, "Leaf | Group"]
    is_keyed: bool
    make: Callable[[dict[Any, Any]], Any]

    def leaves(self) -> Iterator[Leaf]:
        for member in self.members.values():
            yield from member.leaves()

    def parts(self, value: Any) -> Iterator[Any]:
        if self.is_keyed:
            value = _entries(value)
            fits = value is not None and value.keys() == self.members.keys()
        else:
            is_listed = isinstance(value, tuple | list) or np.ndim(value) > 0
            fits = is_listed and len(value) == len(self.members)
        if not fits:
            raise Misfit(f"{self.path} no longer has just the parts {list(self.members)}")
        for key, member in self.members.items():
            yield from member.parts(value[key])

    def built(self, arrays: Iterator[Any]) -> Any:
        return self.make({key: member.built(arrays) for key, member in self.members.items()})


def _entries(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def _keyed_group(value: Any, entries: Mapping[Any, Any], space: Any, path: str) -> Group:
    spaces = getattr(space, "spaces", None)
    spaces = spaces if isinstance(spaces, Mapping) else {}
    members = {
        key: _node(entries[key], spaces.get(key), f"{path}[{_key_text(key)}]")
        for key in sorted(entries, key=_key_text)
    }
    order, kind = list(entries), type(value)
    if isinstance(value, Mapping):
        return Group(path, members, True, lambda parts: {key: parts[key] for key in order})
    return Group(path, members, True, lambda parts: kind(**parts))


def _key_text(key: Any) -> str:
    return repr(key.item() if isinstance(key, np.generic) else key)


def _listed_group(value: Any, space: Any, path: str) -> Group:
    spaces = parts_of(space) if len(parts_of(space)) == len(value) else [None] * len(value)
    members = {i: _node(part, spaces[i], f"{path}[{i}]") for i, part in enumerate(value)}
    pack = getattr(type(value), "_make", list if isinstance(value, list) else tuple)
    return Group(path, members, False, lambda parts: pack(parts.values()))


def _is_one_array(value: tuple[Any, ...] | list[Any], space: Any) -> bool:
    is_short_tuple = isinstance(value, tuple) and len(value) <= _MOST_TUPLE_PARTS
    if parts_of(space) or (is_short_tuple and not getattr(space, "shape", None)):
        return False
    try:
        return np.asarray(value).dtype != object
    except ValueError:
        return False


def _node(value: Any, space: Any, path: str) -> Leaf | Group:
    for kind in ("Text", "Sequence", "Graph", "OneOf"):
        if is_a(space, kind):
            raise Misfit(f"{path} is of a {kind} space, which is no fixed set of numbers")
    if (entries := _entries(value)) is not None:
        return _keyed_group(value, entries, space, path)
    if isinstance(value, tuple | list) and not _is_one_array(value, space):
        return _listed_group(value, space, path)
    array = _array(value, path)
    is_whole = not is_continuous(space) and (space is not None or array.dtype.kind in "biu")
    dtype = array.dtype if is_whole or array.dtype.kind not in "biu" else np.dtype(float)
    if not hasattr(value, "dtype"):
        return Leaf(path, array.shape, dtype, is_whole, "plain")
    form: Any = "scalar" if isinstance(value, np.generic) else "array"
    return Leaf(path, array.shape, dtype, is_whole, form)


class Layout:
    """That of an example. A declared space says only which numbers are meant to be whole."""

    def __init__(self, example: Any, space: Any = None) -> None:
        self._root = _node(example, space, "")
        self.leaves = list(self._root.leaves())
        self.size = sum(leaf.size for leaf in self.leaves)
        self.has_fractions = False
        if self.size == 0:
            raise Misfit(" holds no number")
        self.learn(example)

    @property
    def is_whole(self) -> bool:
        return all(leaf.is_whole for leaf in self.leaves)

    @property
    def is_one_array(self) -> bool:
        return isinstance(self._root, Leaf)

    def learn(self, example: Any) -> None:
        """A part that shows a fraction is real, whatever was declared."""
        for leaf, part in zip(self.leaves, self.parts(example), strict=True):
            array = leaf.fitted(part)
            if not _is_whole(array):
                self.has_fractions = True
                leaf.dtype = array.dtype if leaf.is_whole else leaf.dtype
                leaf.is_whole = False

    def parts(self, value: Any) -> Iterator[Any]:
        """What it holds for each leaf."""
        return self._root.parts(value)

    def numbers(self, value: Any, rows: tuple[int, ...] = ()) -> Any:
        """A new array of doubles. With `rows`, the value is a batch, and so is the answer."""
        return self.joined(self.parts(value), rows)

    def joined(self, parts: Any, rows: tuple[int, ...] = ()) -> Any:
        numbers = np.empty((*rows, self.size))
        start = 0
        for leaf, part in zip(self.leaves, parts, strict=True):
            array, size = leaf.fitted(part, rows), leaf.size
            if leaf.is_whole and not _is_whole(array):
                raise Misfit(f"{leaf.path} began with whole numbers, and then showed another")
            numbers[..., start : start + size] = array.reshape((*rows, size))
            start += size
        return numbers

    def arrays(self, numbers: Any) -> Iterator[Any]:
        """Each leaf's numbers in its shape, for one value or a batch."""
        start = 0
        for leaf in self.leaves:
            yield numbers[..., start : start + leaf.size].reshape(numbers.shape[:-1] + leaf.shape)
            start += leaf.size

    def built(self, arrays: Iterator[Any]) -> Any:
        """Puts something for each leaf into the example's structure."""
        return self._root.built(arrays)

    def value(self, numbers: Any) -> Any:
        """A new value with the example's structure and types, or a batch of them."""

        def typed(leaf: Leaf, array: Any) -> Any:
            array = array.astype(leaf.dtype)
            if leaf.form == "array" or numbers.ndim > 1:
                return array
            return array.tolist() if leaf.form == "plain" else array[()]

        return self.built(map(typed, self.leaves, self.arrays(numbers)))
