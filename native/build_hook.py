"""The build hook that compiles the C code into barwise_native's library."""

import os
import re
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).parent
LIBRARY = "barwise_native/_dtw.abi3.so"
# A multiply-add fused on some processors and not on others would change the last digit.
FLAGS = ["-ffp-contract=off", "-fvisibility=hidden"]
OPTIMISATION = ["-O2", "-g0"]  # CFLAGS may override these


class CompileLibrary(BuildHookInterface):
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


def compile_library(folder: str) -> str:
    ffi = FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (HERE / "dtw.h").read_text()))
    ffi.set_source(
        "barwise_native._dtw",
        '#include "dtw.h"',
        sources=[str(source) for source in sorted(HERE.rglob("*.c"))],
        include_dirs=[str(HERE)],
        libraries=["m"],
        extra_compile_args=[*OPTIMISATION, *shlex.split(os.environ.get("CFLAGS", "")), *FLAGS],
    )
    return ffi.compile(tmpdir=folder)
