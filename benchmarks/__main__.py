"""`python -m benchmarks [--native] [NAME ...]` prints Markdown tables.

With no name, it times the hot paths and the pages.
Most laptops lack AVX-512, so every library is held to AVX2 unless `--native` is given.
"""

import os
import platform
import sys
from importlib import import_module

from llvmlite.binding import get_host_cpu_features

HOT_PATHS = ("models", "untuned", "solver", "criteria", "large", "study", "importing")
OTHERS = ("accuracy", "commands", "pages", "embeddings", "predicting", "checking")
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+f16c,+movbe",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def main(arguments: list[str]) -> None:
    names = [each for each in arguments if each != "--native"] or [*HOT_PATHS, "pages"]
    if unknown := set(names) - {*HOT_PATHS, *OTHERS}:
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Allowed: {', '.join(HOT_PATHS + OTHERS)}.")
    limited = "--native" not in arguments and get_host_cpu_features().get("avx512f")
    os.environ.update(_AVX2 if limited else {})
    # The libraries read those settings as they are imported.
    from benchmarks.timing import HEADER, scratch_workspace
    from metaxfam_core.study.plan import core_count

    processor = platform.machine() + (" held to AVX2" if limited else "")
    print(f"{processor}, {core_count()} cores, Python {platform.python_version()}\n")
    if set(names) & set(HOT_PATHS):
        print(HEADER)
    for name in sorted(names, key=(HOT_PATHS + OTHERS).index):
        module = import_module(f"benchmarks.{name}")
        with scratch_workspace():
            rows = (
                (each.row() for each in module.comparisons())
                if name in HOT_PATHS
                else module.rows()
            )
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
