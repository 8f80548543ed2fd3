"""Logs in the formats that other libraries read. The engine asks for them by their extensions."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tracegap import _recordings
from tracegap.errors import Error

_NUMBERS_IN_A_BATCH = 2**17


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Error(f"it needs: pip install pandas pyarrow openpyxl ({error})") from error
    except Error:
        raise
    except Exception as error:
        raise Error(f"cannot read it ({error}). Check the path, or save it again.") from error


def _sheet(path: Path) -> str:
    """As CSV, so that a title and blank rows are read as they are there."""
    import pandas as pd

    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False)
    filled = {name: sheet for name, sheet in sheets.items() if len(sheet)}
    if len(filled) != 1:
        raise Error(
            f"it has {len(filled)} sheets with cells in them. Save the log's sheet by itself, or "
            "in Python give pandas.read_excel(path, sheet_name=NAME)."
        )
    return str(filled.popitem()[1].to_csv(header=False, index=False))


def _as_numpy(values: Any) -> Any:
    try:
        # The other way imports pandas, which takes as long as a million rows.
        return np.from_dlpack(values)
    except (TypeError, BufferError):
        return values.to_numpy(zero_copy_only=False)


def _arrow_columns(title: str, values: Any) -> Iterable[_recordings.Column]:
    import pyarrow as pa

    if not pa.types.is_dictionary(values.type):
        return _recordings.columns_of({title: _as_numpy(values)})
    if len(values.dictionary) > len(values):
        values = values.dictionary_decode().dictionary_encode()
    names = list(map(_recordings.cell_text, values.dictionary.to_pylist()))
    return [(title, _as_numpy(values.indices).astype(float), names, _recordings.NO_TICKS)]


def _batches(path: Path) -> Iterator[list[_recordings.Column]]:
    with _explained():
        import pyarrow.parquet as pq

        # Each text is then made once, and not for each row.
        texts = [each.name for each in pq.read_schema(path) if str(each.type).endswith("string")]
        file = pq.ParquetFile(path, read_dictionary=texts)
        for batch in file.iter_batches(_NUMBERS_IN_A_BATCH // len(file.schema), use_threads=False):
            named = zip(batch.schema.names, batch.columns, strict=True)
            yield [column for each in named for column in _arrow_columns(*each)]


def _contents(path: Path, encoding: str) -> _recordings.Contents:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _batches(path)
    if suffix in (".npz", ".npy"):
        return _recordings.contents_of(np.load(path))
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _recordings.contents_of(json.loads(path.read_text(encoding or "utf-8-sig")))
    return _sheet(path)


def contents_of(path: str, encoding: str) -> _recordings.Contents:
    with _explained():
        return _contents(Path(path), encoding)
