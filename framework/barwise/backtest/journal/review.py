"""Looking back: the tries as a table, what differs between two, and one as a run file again."""

import difflib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from barwise.backtest.journal.database import journal_path, opened
from barwise.config.runfile import RunFile
from barwise.core.errors import BarwiseError

if TYPE_CHECKING:
    import pandas as pd

Entry = dict[str, Any]

_COLUMNS = "tries.id, time, kind, file, label, plugin, parameters, code, "
_COLUMNS += "data, symbols, start, end, settings, metrics"
_JOINED = "tries JOIN runs ON tries.run = runs.id JOIN windows ON runs.window = windows.id"
_JSON = ("parameters", "symbols", "settings", "metrics", "files")


def journal(path: str | Path = ".") -> pd.DataFrame:
    """Every try in the journal of a run file or a folder, by its number, with its metrics.

    >>> comparison = bw.compare({"ten": BuyTen()}, bars, cash=2000)
    >>> bw.journal().loc[1, ["label", "final_equity"]].tolist()
    ['ten', np.float64(2080.0)]
    """
    import pandas as pd

    rows = [
        {key: value for key, value in entry.items() if key != "metrics"} | entry["metrics"]
        for entry in entries(folder_of(path))
    ]
    return pd.DataFrame(rows, columns=None if rows else ["id"]).set_index("id")


def folder_of(path: str | Path) -> Path:
    return Path(path) if Path(path).is_dir() else RunFile.read(path).folder


def entries(folder: Path) -> list[Entry]:
    return _select(folder, f"SELECT {_COLUMNS} FROM {_JOINED} ORDER BY tries.id")


def entry(folder: Path, number: int) -> Entry:
    """One try, with the `files` of its code."""
    query = f"SELECT {_COLUMNS}, files FROM {_JOINED} JOIN sources USING (code) WHERE tries.id = ?"
    if not (found := _select(folder, query, min(number, 2**62))):
        raise BarwiseError(f"The journal has no try {number}. Leave out the numbers to list them.")
    return found[0]


def differences(one: Entry, other: Entry) -> dict[str, list[str]]:
    """Lines on what differs, under their headings."""
    facts = [
        {"hash": each["data"][:12], "start": each["start"], "end": each["end"]}
        for each in (one, other)
    ]
    data = _changes(*facts)
    for word, first, second in (("dropped", one, other), ("added", other, one)):
        if symbols := sorted(set(first["symbols"]) - set(second["symbols"])):
            data.append(f"symbols {word}: {', '.join(symbols)}")
    texts = [
        [line for text in each["files"].values() for line in text.splitlines()]
        for each in (one, other)
    ]
    names = (f"try {each['id']}" for each in (one, other))
    return {
        "Code": list(
            difflib.unified_diff(texts[0], texts[1], next(names), next(names), lineterm="")
        ),
        "Parameters": _changes(one["parameters"], other["parameters"]),
        "Settings": _changes(one["settings"], other["settings"]),
        "Data": data,
        "Results": _changes(one["metrics"], other["metrics"]),
    }


def restore(entry: Entry, folder: Path, out: Path) -> list[str]:
    """Write a try into the new folder `out`. Returns what its run file still lacks."""
    keys, parameters, files = entry["settings"], entry["parameters"], entry["files"]
    (module, _, name), first = entry["plugin"].partition(":"), next(iter(files))
    if "." not in module and first.endswith(".py"):  # a package's module cannot stand alone
        parameters = parameters | {"use": f"{out.resolve() / first}:{name}"}
    # Its paths start where they did, and days that were added since are left out.
    keys |= {"folder": str(folder.resolve()), "end": keys["end"] or entry["end"]}
    keys["strategies"] = {entry["label"]: parameters} | keys["strategies"]
    given = {key: value for key, value in keys.items() if value not in (None, {}, [])}
    text = yaml.safe_dump(given, sort_keys=False, allow_unicode=True)
    try:
        out.mkdir(parents=True)
        for path, content in {**files, "run.yaml": text}.items():
            if not (target := out / path).resolve().is_relative_to(out.resolve()):
                raise BarwiseError(f"The journal names a file outside of {out}: {path}.")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(content, "utf-8")
    except OSError as error:
        raise BarwiseError(
            f"{out} cannot be made: {error.strerror}. Choose a new folder."
        ) from None
    return re.findall(r"(\w+: <\w+>)", text)


def _select(folder: Path, query: str, *values: object) -> list[Entry]:
    if not journal_path(folder).exists():
        return []
    with opened(folder, writing=False) as database:
        rows = database.execute(query, values)
        names = [column[0] for column in rows.description]
        return [
            {n: json.loads(v) if n in _JSON else v for n, v in zip(names, row, strict=True)}
            for row in rows
        ]


def _changes(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)

    pairs = {key: (shown(one.get(key)), shown(other.get(key))) for key in one | other}
    return [f"{key}: {was} -> {now}" for key, (was, now) in pairs.items() if was != now]
