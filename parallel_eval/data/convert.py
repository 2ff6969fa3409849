"""numpy and Arrow arrays as columns. An integer equals its decimal text, and so does a whole float."""

from __future__ import annotations

from typing import Any

import numpy as np

from parallel_eval.data.columns import Array, BadValue, Column, Text, as_text
from parallel_eval.kernels import values

_BOOLEANS = Text.of([b"False", b"True"])


def to_column(array: Any, *, is_number: bool = False) -> Column:
    """`is_number` lets fractions through as text, for the check of weights to name."""
    if isinstance(array, Text):
        return array
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
        valid = ~np.ma.getmaskarray(array) if hasattr(array, "mask") else None
        return _from_numbers(np.asarray(array), valid, is_number)
    import pyarrow as pa

    if isinstance(array, np.ndarray):
        array = pa.array(array, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return _from_arrow(array, is_number)


def _from_numbers(numbers: Array, valid: Array | None, is_number: bool) -> Column:
    column: Column
    if numbers.dtype.kind == "b":
        column = _BOOLEANS[numbers.astype(np.intp)]
    elif numbers.dtype.kind == "f":
        valid = ~np.isnan(numbers) if valid is None else valid & ~np.isnan(numbers)
        numbers = np.where(valid, numbers, 0).astype(np.float64)
        broken = (numbers != np.floor(numbers)) | (np.abs(numbers) >= 2.0**63)
        if broken.any():
            row = int(broken.argmax())
            if is_number:
                return _with_value(as_text(np.where(broken, 0, numbers).astype(np.int64)).only(valid), broken, numbers)
            raise BadValue(
                row,
                f"{numbers[row]} is a measurement, not a label or an id: only whole floats can be. "
                "Choose another column, or save the labels as integers or text.",
            )
        column = numbers.astype(np.int64)
    elif numbers.dtype.itemsize == 8 and numbers.dtype.kind == "u" and numbers.max(initial=0) >= 2**63:
        column = Text(*values.decimal_text(np.ascontiguousarray(numbers, np.uint64), False))
    else:
        column = np.require(numbers, np.int32 if np.can_cast(numbers.dtype, np.int32) else np.int64, ["C", "A"])
    return column if valid is None or valid.all() else as_text(column).only(valid)


def _with_value(text: Text, where: Array, numbers: Array) -> Text:
    """The text, with the first of the marked numbers written in all the marked rows."""
    shown = np.frombuffer(str(numbers[where.argmax()]).encode(), np.uint8)
    patch = Text.packed(np.concatenate([text.data, shown]), np.array([len(shown)]), len(text.data))
    return Text(patch.data, np.where(where, patch.spans[0], text.spans))


def _view(array: Any, buffer: int, dtype: Any, extra: int = 0) -> Array:
    # Not to_numpy(), which imports pandas and turns nullable integers into floats.
    return np.frombuffer(array.buffers()[buffer], dtype, array.offset + len(array) + extra)[array.offset :]


def _bits(array: Any, buffer: int) -> Array:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    first = array.offset % 8
    return np.unpackbits(packed, count=first + len(array), bitorder="little")[first:].view(bool)


def _from_arrow(array: Any, is_number: bool) -> Column:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if array.null_count == len(array):
        return Text.repeated(b"", len(array))
    valid = _bits(array, 0) if array.null_count else None
    if types.is_dictionary(kind):
        codes = _view(array.indices, 1, _numpy_type(kind.index_type))
        if len(array.dictionary) > len(array) or types.is_floating(kind.value_type):
            return _from_arrow(array.dictionary_decode(), is_number)
        taken = _from_arrow(array.dictionary, is_number)[codes if valid is None else codes * valid]
        return taken if valid is None else as_text(taken).only(valid)
    if types.is_boolean(kind):
        return _from_numbers(_bits(array, 1), valid, is_number)
    if types.is_integer(kind) or types.is_floating(kind):
        return _from_numbers(_view(array, 1, _numpy_type(kind)), valid, is_number)
    if kind not in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        is_bytes = types.is_fixed_size_binary(kind) or types.is_binary_view(kind)
        try:
            return _from_arrow(array.cast(pa.large_binary() if is_bytes else pa.large_string()), is_number)
        except pa.ArrowException:
            raise BadValue(0, f"a column of type {kind} holds neither text nor numbers. Choose another.") from None
    offsets = _view(array, 1, np.int32 if kind in (pa.string(), pa.binary()) else np.int64, extra=1)
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    spans = values.spans_from_offsets(data, offsets)
    if spans is None:
        raise BadValue(int(np.diff(offsets).argmax()), "a value is longer than 1 MiB, the limit.")
    return Text(data, spans) if valid is None else Text(data, spans).only(valid)


def _numpy_type(kind: Any) -> str:
    import pyarrow as pa

    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    return f"{letter}{kind.bit_width // 8}"
