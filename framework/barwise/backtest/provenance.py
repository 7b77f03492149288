"""What it takes to repeat a run: its settings in full, the versions, and a hash of the data."""

import hashlib
import json
import platform
import re
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic_core import to_json

from barwise.backtest.plan import Plan
from barwise.config.parameters import parameters
from barwise.config.runfile import BASELINE, RunFile
from barwise.core.bars import FIELDS, Bars

_PACKAGES = ("barwise", "numpy", "pandas", "scipy", "scikit-learn")
_SECRET = re.compile(r"password|secret|api_?key|(access|api|auth)_?token", re.IGNORECASE)


def provenance(plan: Plan) -> dict[str, Any]:
    return {
        "run_file": _resolved(plan),
        "seed": plan.context.settings.seed,
        "data_sha256": data_hash(plan.context.bars),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    }


def data_hash(bars: Bars) -> str:
    """Of the bars as the strategies saw them, so a file's name and layout make no difference."""
    digest = hashlib.sha256(json.dumps([bars.symbols, bars.timezone, list(bars.extras)]).encode())
    digest.update(bars.time.tobytes() + (b"" if bars.has_opens else b"no opens"))
    facts = [bars.labels, bars.currencies, bars.sessions and bars.sessions.name]
    digest.update(json.dumps(facts).encode() if any(facts) else b"")
    tables = [getattr(bars, name) for name in (*FIELDS[1:], "members", "share_factor")]
    tables.insert(0, bars.real_open if bars.has_opens else bars.open)
    for table in (*tables, *bars.extras.values()):
        if table is not None:
            # NaN has many spellings.
            digest.update(np.ascontiguousarray(np.where(np.isnan(table), np.inf, table)).data)
    for given in bars.updates.values():
        digest.update(given.time.tobytes() + given.values.tobytes())
    return digest.hexdigest()


def resolved_settings(run_file: RunFile) -> dict[str, Any]:
    """What holds for all strategies, with the parameters of those that the others are judged by."""
    settings = dict(run_file.settings())
    del settings["forward"]  # which no backtest reads
    rivals = (BASELINE, settings["baseline"])
    settings["strategies"] = {k: v for k, v in settings["strategies"].items() if k in rivals}
    if not (settings["sweep"] and settings["sweep"].walk_forward):
        settings["sweep"] = None
    return for_sharing(settings)


def resolved_parameters(label: str, plugin: type, given: Any) -> dict[str, Any]:
    """A strategy's parameters with its defaults. `given` is a mapping, None or the object."""
    defaults = {each.name: each.default for each in parameters(plugin)}
    if isinstance(given, plugin):
        own = {name: getattr(given, name, default) for name, default in defaults.items()}
        given = own | {"use": plugin.__qualname__}
    return for_sharing(
        {"use": label} | {k: v for k, v in defaults.items() if v is not ...} | (given or {})
    )


def _resolved(plan: Plan) -> dict[str, Any]:
    """The run file with its overrides applied, and the defaults of settings and strategies."""
    settings = dict(plan.run_file.settings())
    strategies = {
        label: resolved_parameters(label, type(strategy), settings["strategies"].get(label))
        for label, strategy in plan.strategies.items()
    }
    return for_sharing({"format": None, "data": None} | settings | {"strategies": strategies})


def for_sharing(keys: dict[str, Any]) -> dict[str, Any]:
    """A run file's keys as JSON has them, with secrets hidden."""
    text = to_json(keys, inf_nan_mode="strings", bytes_mode="hex", fallback=_plain)
    resolved: dict[str, Any] = json.loads(text, object_hook=_without_secrets)
    return resolved


def _plain(value: Any) -> Any:
    """What `barwise.run(set=...)` may bring that JSON does not know."""
    return value.item() if isinstance(value, np.number | np.bool_) else f"<{type(value).__name__}>"


def _without_secrets(section: dict[str, Any]) -> dict[str, Any]:
    """A report is made to be passed on, and a data source may take a key."""
    return {
        key: "<hidden>" if isinstance(value, str) and _SECRET.search(key) else value
        for key, value in section.items()
    }
