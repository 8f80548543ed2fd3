"""Logs in the formats that other libraries read. The engine asks for them by their extensions."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tracegap import _recordings
from tracegap.errors import Error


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


def _parquet(path: Path) -> Any:
    import pyarrow.parquet as pq

    # Texts then come as indices, and are never made one by one.
    return pq.read_table(path, read_dictionary=pq.ParquetDataset(path).schema.names).to_pandas()


def _contents(path: Path, encoding: str) -> str | list[_recordings.Column]:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _recordings.contents_of(_parquet(path))
    if suffix in (".npz", ".npy"):
        return _recordings.contents_of(np.load(path))
    if suffix == ".json":
        return _recordings.contents_of(json.loads(path.read_text(encoding or "utf-8-sig")))
    return _sheet(path)


def contents_of(path: str, encoding: str) -> str | list[_recordings.Column]:
    try:
        return _contents(Path(path), encoding)
    except ImportError as error:
        raise Error(
            f"reading it needs more: pip install pandas pyarrow openpyxl ({error})"
        ) from error
    except Error:
        raise
    except Exception as error:
        raise Error(f"cannot read it ({error}). Check the path, or save it again.") from error
