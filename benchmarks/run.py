"""Install barwise and its peers, each in its own environment, and time them side by side.

    uv run benchmarks/run.py [WORD ...]    only the races whose titles hold one of the words

Exits non-zero if any two answers disagree. Run it on an otherwise idle machine.
"""

import json
import math
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from races import RACES, Entry, Race

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE.parent / "build" / "benchmarks"
REQUIREMENTS = {
    "barwise": ["--reinstall-package", "barwise", str(HERE.parent)],
    "openquanter": ["openquanter", "numpy"],
    "raptorbt": ["raptorbt", "numpy"],
    "vectorbt": ["vectorbt[rust]"],
}
PYTHONS = {"raptorbt": "3.13"}  # the newest for which it has wheels
VARIABLES = {"RAPTORBT_NO_VERSION_CHECK": "1"}  # or raptorbt goes online at import
ROUNDS = 2  # entries take turns, so that a slow spell of the machine does not fall on one alone
PROCESS_ROUNDS = 5


@cache
def python_of(package: str) -> Path:
    folder = ENVIRONMENTS / package
    install = ["pip", "install", "--compile-bytecode", "--python", folder]
    for command in (
        ["venv", "--allow-existing", "--python", PYTHONS.get(package, sys.executable), folder],
        [*install, *REQUIREMENTS.get(package, [package])],
    ):
        subprocess.run(["uv", "--quiet", *command], check=True, cwd=HERE)
    return folder / "bin" / "python"


def version_of(package: str) -> str:
    code = f"import importlib.metadata as m; print(m.version('{package}'))"
    return subprocess.check_output([python_of(package), "-c", code], text=True).strip()


def measure(race: Race, entry: Entry) -> dict:
    arguments = json.dumps(race.arguments | entry.arguments)
    command = [
        python_of(entry.package),
        "measure.py",
        entry.module,
        entry.job or race.job,
        arguments,
    ]
    start = time.perf_counter()
    output = subprocess.check_output(
        command + ["once"] * race.once, cwd=HERE, env=os.environ | VARIABLES, text=True
    )
    whole = {"seconds": time.perf_counter() - start} if race.whole_process else {}
    return json.loads(output.splitlines()[-1]) | whole


def run(race: Race) -> bool:
    """Print a race's rows, and return whether the answers agree."""
    rounds = PROCESS_ROUNDS if race.whole_process else ROUNDS
    turns = [[measure(race, entry) for entry in race.entries] for _ in range(rounds)]
    best = [min(each, key=lambda result: result["seconds"]) for each in zip(*turns, strict=True)]
    rows = list(zip(race.entries, best, strict=True))
    peer_times = [result["seconds"] for entry, result in rows if entry.is_peer]
    agreed = True
    for number, (entry, result) in enumerate(rows):
        ratio = ""
        if peer_times and not entry.is_peer:
            ratio = f"**{min(peer_times) / result['seconds']:.3g}x**"
        if entry.tolerance is not None and not math.isclose(
            result["answer"], best[0]["answer"], rel_tol=entry.tolerance
        ):
            ratio, agreed = f"answers {result['answer']}, not {best[0]['answer']}", False
        memory = f"{result['megabytes']:,.0f} MB" if result["megabytes"] else ""
        title = "" if number else race.title
        print(
            f"| {title} | {entry.label} | {show(result['seconds'])} | {memory} | {ratio} |",
            flush=True,
        )
    return agreed


def show(seconds: float) -> str:
    unit, scale = next((u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * s >= 1)
    return f"{seconds * scale:.3g} {unit}"


def main(words: list[str]) -> None:
    races = [race for race in RACES if not words or any(word in race.title for word in words)]
    packages = dict.fromkeys(entry.package for race in races for entry in race.entries)
    print(", ".join(f"{package} {version_of(package)}" for package in packages), end="\n\n")
    print("| work | who | time | peak memory | over the best peer |\n|---|---|---:|---:|---:|")
    if not all([run(race) for race in races]):  # noqa: C419 (every race must run)
        sys.exit("Some answers disagree.")


if __name__ == "__main__":
    main(sys.argv[1:])
