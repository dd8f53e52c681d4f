"""Runs the unit tests of the build for aarch64 under qemu, and some conformance files.

Those must also give the bits that this machine's build gives, but for a NaN's.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from run_tests import (
    BUILD,
    CMOCKA,
    CONFORMANCE,
    INEXACT_FILES,
    ROOT,
    Tally,
    Task,
    by_conformance,
    files,
    python,
    run_conformance,
    run_stage,
    without_checks,
)

CROSS = ROOT / "build-aarch64"
QEMU = ["env", "QEMU_CPU=cortex-a72", "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
QEMU += ["-E", f"LD_LIBRARY_PATH={CROSS}/sysroot/usr/lib/aarch64-linux-gnu"]
SAMPLE = 8  # One file of testdata in so many.


def unit_tests() -> Iterator[Task]:
    for source in files("tests", "*_test.c"):
        if (program := CROSS / "tests" / "_".join(source.with_suffix("").parts[1:])).exists():
            yield Task(str(source), [*QEMU, program], CMOCKA)


def sample() -> list[Path]:
    return sorted(CONFORMANCE.glob("testdata/*.mlir"))[::SAMPLE] + sorted(CONFORMANCE.glob("math/*.mlir"))


def conformance() -> Iterator[Task]:
    for half in 0, 1:
        label = f"half {half + 1} of the sample"
        yield Task(label, [*QEMU, CROSS / "cxla", "check", *sample()[half::2]], by_conformance(label, INEXACT_FILES))


def bits_of(command: list[str], program: Path, folder: Path) -> list[bytes]:
    subprocess.run([*command, "run", str(program), "--no-folding", "-o", str(folder)], check=True)
    arrays = (np.load(path) for path in sorted(folder.iterdir()))
    return [(np.where(np.isnan(a), np.nan, a) if a.dtype.kind in "fc" else a).tobytes() for a in arrays]


def compare(programs: list[Path]) -> int:
    """Without their checks, the files return what they computed."""
    different = 0
    for program in programs:
        with tempfile.TemporaryDirectory() as scratch:
            bare = Path(scratch, "bare.mlir")
            bare.write_text(without_checks(program))
            ours = bits_of([str(BUILD / "cxla")], bare, Path(scratch, "ours"))
            if not ours or ours != bits_of([*QEMU, str(CROSS / "cxla")], bare, Path(scratch, "theirs")):
                print(f"{program.name} has other bits")
                different += 1
    return different


def comparisons() -> Iterator[Task]:
    programs = sorted(CONFORMANCE.glob("testdata/*.mlir"))[::SAMPLE]
    for half in 0, 1:
        yield Task("the same bits", python(__file__, "--compare", *programs[half::2]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compare", nargs="+", type=Path, help="only compare these files of testdata")
    if programs := parser.parse_args().compare:
        return int(compare(programs) > 0)
    total = Tally()
    run_stage("unit tests", unit_tests(), total)
    run_conformance("conformance", conformance(), total)
    run_conformance("the same bits", comparisons(), total)
    print(total)
    return int(total.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
