"""The types of numpy arrays, and indexing by columns of states. Nothing on the way to a small query may import it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]
Codes = NDArray[np.signedinteger[Any]]  # a discrete variable's state in each case, or -1 where it is missing
Array = NDArray[Any]  # where the type of the entries varies, as in a column of either codes or measurements


def flat_index(values: Mapping[int, Array], scope: Sequence[int], shape: Sequence[int]) -> Indices:
    """Each case's index in a flat table over `scope`, given each variable's states as unsigned integers."""
    if not scope:
        return np.zeros(1, np.intp)
    numbers, count = values[scope[0]], shape[0]
    for variable, size in zip(scope[1:], shape[1:], strict=True):
        count *= size
        # Narrow integers are several times quicker, so they are widened only as far as needed.
        numbers = np.multiply(numbers, size, dtype=np.min_scalar_type(count) if count < 2**32 else np.intp)
        numbers += values[variable]
    return numbers.astype(np.intp)


def distinct(columns: Sequence[Array]) -> tuple[Indices, Indices]:
    """`np.unique` over rows, only quicker: the index of one case of each distinct row, and the inverse indices.

    Columns hold codes from -1 up, and there is at least one. Each case is packed into a few 64-bit words, and the
    cases are sorted by a hash of those.
    """
    words, room = [], 0
    for column in columns:
        size = int(column.max()) + 2
        if size > room:
            words.append(np.zeros(len(column), np.int64))
            room = 2**62
        words[-1] *= size
        words[-1] += column
        room //= size
    key = words[0].view(np.uint64)
    for word in words[1:]:
        key = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + word.view(np.uint64)
    order = key.argsort()
    # Rows are told apart by the words themselves, so two that share a hash cost time and nothing else.
    is_first = np.zeros(len(order), bool)
    is_first[0] = True
    for word in words:
        ranked = word[order]
        is_first[1:] |= ranked[1:] != ranked[:-1]
    inverse = np.empty(len(order), np.intp)
    inverse[order] = is_first.cumsum() - 1
    return order[is_first], inverse
