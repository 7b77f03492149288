"""Writing an output folder whole or not at all, without touching anyone else's files.

A manifest in the folder holds the hash of each file that barwise wrote. A file that is not in
it, or has been edited since, belongs to the user.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fnmatch import fnmatch
from pathlib import Path

from barwise.core.errors import BarwiseError

# A subfolder for barwise's own bookkeeping. Whatever else is kept in it is left alone.
STATE = ".barwise"
_MANIFEST = "files.json"
_DRAFT = "draft-"
_SHARING_VIOLATION = 32  # Windows' error for a file that another program has open

# A file's text, or a function that writes the file at the path that it is given.
Content = str | Callable[[Path], object]


def check_folder(folder: Path, patterns: Iterable[str]) -> None:
    """Refuse, before the work starts, a folder that cannot take files named like `patterns`."""
    with _explaining(folder):
        with _lock(folder) if (folder / STATE).is_dir() else nullcontext():
            for name, _ in _earlier_files(folder, patterns):
                (folder / name).replace(folder / name)  # Windows refuses while the file is open
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    """Replace all that barwise wrote to `folder` last time with `files`, by plain file name.

    The first of `files` is the first to go and the last to arrive. So even if the process is
    killed between two renames, that file is only ever seen beside the rest of its own set.
    """
    with _explaining(folder), _draft_folder(folder / STATE) as draft:
        new, old = draft / "new", draft / "old"
        new.mkdir()
        old.mkdir()
        for name, content in files.items():
            if isinstance(content, str):
                (new / name).write_text(content, encoding="utf-8")
            else:
                content(new / name)
        written = [(name, file_hash(new / name)) for name in files]
        with _lock(folder):
            earlier = _earlier_files(folder, files)
            _write_manifest(draft, [*earlier, *written])
            _move_all(
                [(folder / name, old / name) for name, _ in earlier]
                + [(new / name, folder / name) for name in reversed(list(files))]
            )
            _write_manifest(draft, written)


def _lock(folder: Path) -> AbstractContextManager[object]:
    """Another run's files, caught halfway to their places, would look like the user's."""
    from filelock import FileLock

    return FileLock(folder / STATE / "lock")


def _earlier_files(folder: Path, patterns: Iterable[str]) -> list[tuple[str, str]]:
    """The name and hash of each file that barwise wrote. Refuses others that are in the way."""
    if not folder.exists():
        return []
    manifest = _read_manifest(folder / STATE / _MANIFEST)
    listed = {name for name, _ in manifest}
    wanted = [pattern.lower() for pattern in patterns]  # some disks ignore case
    found = set()
    for path in sorted(folder.iterdir()):
        if path.name in listed or any(fnmatch(path.name.lower(), each) for each in wanted):
            is_plain = path.is_file() and not path.is_symlink()
            entry = (path.name, file_hash(path) if is_plain and path.name in listed else "")
            if entry not in manifest:
                why = "was changed after barwise wrote it"
                why = why if path.name in listed else "was not written by barwise"
                raise BarwiseError(
                    f"{path} {why}, and results would replace it. "
                    "Move it, or choose another folder with --out."
                )
            found.add(entry)
    return [entry for entry in dict.fromkeys(manifest) if entry in found]


def _read_manifest(path: Path) -> list[tuple[str, str]]:
    try:
        return [(str(name), str(digest)) for name, digest in json.loads(path.read_bytes())]
    except FileNotFoundError, ValueError, TypeError:
        return []  # then nothing counts as barwise's, and nothing is replaced


def _write_manifest(draft: Path, entries: list[tuple[str, str]]) -> None:
    (draft / _MANIFEST).write_text(json.dumps(entries, indent=1))
    (draft / _MANIFEST).replace(draft.parent / _MANIFEST)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:  # Ctrl-C too
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


@contextmanager
def _draft_folder(state: Path) -> Iterator[Path]:
    """A temporary folder on the same disk as the results, so that moving a file is a rename."""
    import psutil

    state.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{_DRAFT}{os.getpid()}-", dir=state) as draft:
        yield Path(draft)
    for other in state.glob(f"{_DRAFT}*"):  # left by runs that were killed
        process = other.name.split("-")[1]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(other, ignore_errors=True)


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Choose another folder with --out."
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            remedy = f"Close {error.filename} in the program that has it open, such as Excel."
        raise BarwiseError(
            f"Results cannot be written to {folder}: {(error.strerror or str(error)).rstrip('.')}. "
            f"Nothing there was changed. {remedy}"
        ) from error


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
