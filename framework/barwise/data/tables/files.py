"""The files that a path stands for, each as a sheet."""

import zipfile
import zlib
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from isal import igzip, isal_zlib

from barwise.core.errors import DataError, suggest
from barwise.core.memory import require_room_for_table
from barwise.data.options import Format
from barwise.data.tables.records import json_sheet
from barwise.data.tables.sheet import Sheet, frame_sheet
from barwise.data.tables.text import text_sheet
from barwise.data.tables.workbook import workbook_sheet

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
_FEATHER = (".feather", ".arrow")
_JSON = (".json", ".jsonl", ".ndjson")  # not read from a folder, where they are often metadata
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".zip", *_PARQUET, *_FEATHER, *_WORKBOOKS)
_DAMAGE: tuple[Any, ...] = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)
_DAMAGE += (isal_zlib.error, pa.ArrowException)


def find_files(path: str | Path) -> list[Path]:
    """A file, the tables in a folder and below it, or the matches of a glob."""
    if not isinstance(path, str | Path):
        raise DataError(f"A path is needed, not {type(path).__name__}. See Bars.from_frame.")
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            files = [
                file
                for file in path.rglob("*")
                if file.suffix.lower() in _SUFFIXES and not _is_hidden(file, path)
            ]
            remedy = f"Files in a folder are read if they end in {', '.join(_SUFFIXES)}."
        elif path.exists():
            return [path]
        else:
            # Only what lies below the last real folder is a pattern: its name may have brackets.
            folder = next((parent for parent in path.parents if parent.is_dir()), Path())
            pattern = str(path.relative_to(folder))
            files = [file for file in folder.glob(pattern) if not _is_hidden(file, folder)]
            remedy = suggest(pattern, [each.name for each in folder.iterdir()])
        if files := sorted(file for file in files if file.is_file()):
            return files
    except (OSError, ValueError) as error:  # the latter for a malformed pattern
        raise _unreadable(path, error) from None
    raise DataError(f"There is no file at {path}. {remedy}")


def file_sheet(path: Path, options: Format) -> Sheet:
    suffix = path.suffix.lower()
    try:
        if suffix in _PARQUET:
            sheet = _parquet_sheet(path)
        elif suffix in _FEATHER:
            sheet = _feather_sheet(path)
        elif suffix in _JSON:
            require_room_for_table(3 * path.stat().st_size, path)
            sheet = json_sheet(path)
        elif suffix in _WORKBOOKS:
            with zipfile.ZipFile(path) as archive:
                require_room_for_table(sum(each.file_size for each in archive.infolist()), path)
            sheet = workbook_sheet(path, options)
        elif suffix in (".xls", ".ods"):
            raise DataError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
        else:
            with _opened(path) as file:
                sheet = text_sheet(file, str(path), options)
    except _DAMAGE as error:
        raise _unreadable(path, error) from None
    sheet.symbol = symbol_of(path)
    return sheet


def _unreadable(path: Path, error: Exception) -> DataError:
    cause = str(getattr(error, "strerror", None) or error).rstrip(".")
    return DataError(f"{path} cannot be read: {cause}. Check the path and the file.")


def _is_hidden(file: Path, folder: Path) -> bool:
    """Editors and file managers leave such files beside the real ones."""
    return any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)


def symbol_of(path: Path) -> str:
    """The file's name without its extensions, or the symbol of its partition."""
    for folder in path.parent.parts:
        if folder.lower().startswith(("symbol=", "ticker=")):
            return unquote(folder.partition("=")[2])
    while path.suffix.lower() in (*_SUFFIXES, *_JSON):
        path = path.with_suffix("")
    return path.name


def _opened(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        file: IO[bytes] = igzip.open(path)  # type: ignore[no-untyped-call]
        return file
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:  # an open member keeps the file open
        members = [each for each in archive.infolist() if each.file_size]
        members = [each for each in members if not each.filename.startswith("__MACOSX")]
        if len(members) != 1 or members[0].flag_bits & 1:  # that bit means encrypted
            raise DataError(f"{path} does not hold one plain file. Unpack it into a folder.")
        return archive.open(members[0])


def _feather_sheet(path: Path) -> Sheet:
    import pyarrow.ipc

    with pyarrow.ipc.open_file(path) as file:
        batches, size = [], 0
        for number in range(file.num_record_batches):
            batches.append(file.get_batch(number))
            require_room_for_table(size := size + batches[-1].nbytes, path)
        sheet = frame_sheet(pa.Table.from_batches(batches, file.schema).to_pandas(), str(path))
    sheet.first_row = 1
    return sheet


def _parquet_sheet(path: Path) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        require_room_for_table(8 * file.metadata.num_rows * file.metadata.num_columns, path)
        sheet = frame_sheet(file.read().to_pandas(), str(path))
    sheet.first_row = 1
    return sheet
