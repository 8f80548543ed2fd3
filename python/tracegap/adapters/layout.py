"""Where each number of a nested value lies, when all are put end to end."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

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


class Group(NamedTuple):
    """A dict, a dataclass or a tuple. Its members are sorted by key."""

    path: str
    members: dict[Any, Any]
    is_keyed: bool
    make: Callable[[dict[Any, Any]], Any]


def _entries(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def _key_text(key: Any) -> str:
    return repr(key.item() if isinstance(key, np.generic) else key)


def _parts(node: Leaf | Group, value: Any) -> list[Any]:
    if isinstance(node, Leaf):
        return [value]
    if node.is_keyed:
        value = _entries(value)
        fits = value is not None and value.keys() == node.members.keys()
    else:
        is_listed = isinstance(value, tuple | list) or np.ndim(value) > 0
        fits = is_listed and len(value) == len(node.members)
    if not fits:
        raise Misfit(f"{node.path} no longer has just the parts {list(node.members)}")
    return [part for key, member in node.members.items() for part in _parts(member, value[key])]


def _built(node: Leaf | Group, arrays: Iterator[Any]) -> Any:
    if isinstance(node, Leaf):
        return next(arrays)
    return node.make({key: _built(member, arrays) for key, member in node.members.items()})


def _is_one_array(value: tuple[Any, ...] | list[Any], space: Any) -> bool:
    is_short_tuple = isinstance(value, tuple) and len(value) <= _MOST_TUPLE_PARTS
    if parts_of(space) or (is_short_tuple and not getattr(space, "shape", None)):
        return False
    try:
        return np.asarray(value).dtype != object
    except ValueError:
        return False


def _node(value: Any, space: Any, path: str, leaves: list[Leaf]) -> Leaf | Group:
    """Adds its leaves to the list."""
    for kind in ("Text", "Sequence", "Graph", "OneOf"):
        if is_a(space, kind):
            raise Misfit(f"{path} is of a {kind} space, which is no fixed set of numbers")
    if (entries := _entries(value)) is not None:
        spaces: Any = space.spaces if isinstance(getattr(space, "spaces", None), Mapping) else {}
        members = {
            key: _node(entries[key], spaces.get(key), f"{path}[{_key_text(key)}]", leaves)
            for key in sorted(entries, key=_key_text)
        }
        order, record = list(entries), type(value)
        if isinstance(value, Mapping):
            return Group(path, members, True, lambda parts: {key: parts[key] for key in order})
        return Group(path, members, True, lambda parts: record(**parts))
    if isinstance(value, tuple | list) and not _is_one_array(value, space):
        spaces = parts_of(space) if len(parts_of(space)) == len(value) else [None] * len(value)
        members = {
            i: _node(each, spaces[i], f"{path}[{i}]", leaves) for i, each in enumerate(value)
        }
        pack = getattr(type(value), "_make", list if isinstance(value, list) else tuple)
        return Group(path, members, False, lambda parts: pack(parts.values()))
    array = _array(value, path)
    is_whole = not is_continuous(space) and (space is not None or array.dtype.kind in "biu")
    dtype = array.dtype if is_whole or array.dtype.kind not in "biu" else np.dtype(float)
    form: Any = "array" if hasattr(value, "dtype") else "plain"
    form = "scalar" if isinstance(value, np.generic) else form
    leaves.append(Leaf(path, array.shape, dtype, is_whole, form))
    return leaves[-1]


class Layout:
    """That of an example. A declared space says only which numbers are meant to be whole."""

    def __init__(self, example: Any, space: Any = None) -> None:
        self.leaves: list[Leaf] = []
        self._root = _node(example, space, "", self.leaves)
        self.is_one_array = isinstance(self._root, Leaf)
        self.size = sum(leaf.size for leaf in self.leaves)
        self.has_fractions = False
        if self.size == 0:
            raise Misfit(" holds no number")
        self.learn(example)

    @property
    def is_whole(self) -> bool:
        return all(leaf.is_whole for leaf in self.leaves)

    def learn(self, example: Any) -> None:
        """A part that shows a fraction is real, whatever was declared."""
        for leaf, part in zip(self.leaves, self.parts(example), strict=True):
            array = leaf.fitted(part)
            if not _is_whole(array):
                self.has_fractions = True
                leaf.dtype = array.dtype if leaf.is_whole else leaf.dtype
                leaf.is_whole = False

    def parts(self, value: Any) -> list[Any]:
        """What it holds for each leaf."""
        return _parts(self._root, value)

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
        return _built(self._root, arrays)

    def value(self, numbers: Any) -> Any:
        """A new value with the example's structure and types, or a batch of them."""

        def typed(leaf: Leaf, array: Any) -> Any:
            array = array.astype(leaf.dtype)
            if leaf.form == "array" or numbers.ndim > 1:
                return array
            return array.tolist() if leaf.form == "plain" else array[()]

        return self.built(map(typed, self.leaves, self.arrays(numbers)))
