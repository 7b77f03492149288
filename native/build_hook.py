"""The build hook that compiles the C code into barwise_native's library.

It uses the machine's compiler through cffi. Where there is none, and on Windows, whose compiler
lacks vector extensions, it asks the installer for the ziglang package, which holds Clang.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).parent
SOURCES = [str(source) for source in sorted(HERE.rglob("*.c"))]
LIBRARY = "barwise_native/_dtw" + (".pyd" if sys.platform == "win32" else ".abi3.so")
FLAGS = [
    *["-O2", "-g0"],
    *shlex.split(os.environ.get("CFLAGS", "")),  # may override only the flags above
    # A multiply-add fused on some processors and not on others would change the last digit.
    *["-ffp-contract=off", "-fvisibility=hidden"],
]
# Without -mcpu, Zig builds for the very processor that it runs on.
ZIG = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-shared", *FLAGS, *SOURCES]


class CompileLibrary(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if has_compiler() else ["ziglang>=0.17"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        library = compile_library(self.scratch.name)
        build_data.update(pure_python=False, infer_tag=True)
        if version == "editable":
            # Writing over the old file would crash processes that have it loaded.
            (HERE / LIBRARY).unlink(missing_ok=True)
            shutil.copy(library, HERE / LIBRARY)
        else:
            build_data["force_include"][library] = LIBRARY

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def has_compiler() -> bool:
    """It is run, and not only looked for, since macOS has a stand-in where none is installed."""
    if sys.platform == "win32":
        return False
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
    return subprocess.run(f"{compiler} --version", shell=True, capture_output=True).returncode == 0


def compile_library(folder: str) -> str:
    ffi = FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (HERE / "dtw.h").read_text("utf-8")))
    ffi.set_source(
        "barwise_native._dtw",
        '#include "dtw.h"',
        sources=SOURCES,
        include_dirs=[str(HERE)],
        libraries=["m"],
        extra_compile_args=FLAGS,
    )
    if has_compiler():
        return ffi.compile(tmpdir=folder)

    wrapper, library = str(Path(folder, "_dtw.c")), str(Path(folder, Path(LIBRARY).name))
    ffi.emit_c_code(wrapper)
    includes = [f"-I{HERE}", f"-I{sysconfig.get_path('include')}"]
    python = {  # where the linker finds Python's own functions
        "win32": [str(Path(sys.base_prefix, "libs", "python3.lib"))],
        "darwin": ["-undefined", "dynamic_lookup"],
    }.get(sys.platform, [])
    subprocess.run([*ZIG, *includes, wrapper, *python, "-o", library], check=True)
    return library
