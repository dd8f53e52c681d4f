"""Builds, lints and tests, and ends with one line that counts everything. Exits 1 on any failure.

Each stage is a list of tasks, which run side by side. A task is one process, and its output shows only if it fails.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
SANITIZED = ROOT / "build-sanitize"
THREADED = ROOT / "build-thread"
COVERED = ROOT / "build-coverage"
CONFORMANCE = Path(os.environ.get("CXLA_CONFORMANCE") or ROOT / "../shared/conformance").resolve()
C_FOLDERS = ("include", "src", "tools", "tests", "fuzz", "bench", "examples")
TIME_LIMIT_S = 900
SANITIZED_SAMPLE = 8  # One conformance file in so many runs under the sanitizers.
SLOW_SANITIZED = ("tests/backend/cpu/product/", "tests/backend/cpu/routines/")  # Left to `make sanitize`.
LEAST_COVERAGE = 90  # Per cent of the lines of src.
FUZZED, SANITIZED_FUZZED = 1500, 250  # Programs, from seed 0.
# The unit tests that start threads.
THREADED_TESTS = (
    "backend_cpu_tiers_manager_test",
    "base_pool_test",
    "plugin_runs_test",
    "runtime_crowd_test",
    "runtime_devices_test",
    "runtime_runtime_test",
    "runtime_saved_test",
    "runtime_specialize_test",
    "train_float_mode_test",
)
TIERS = ("off", "always")  # As CXLA_JIT names them.

# These files of testdata expect values that are further from the exact answer than ours: see tests/conformance.
INEXACT_FILES = (
    "conv_general_dilated_float32_2_3_9_float32_12_1_3",
    "cosh_float32_20_20_chlo",
    "cumlogsumexp_float32_8_9",
    "cumsum_bfloat16_8_9",
    "sinh_float32_20_20_chlo",
)

# XLA gives many tests their expected values, and its compiler would take most of their time.
QUICK_XLA = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"

# A sanitizer's report must not pass for the exit code of a bad input.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99:allocator_may_return_null=1",
    "TSAN_OPTIONS": "exitcode=99:allocator_may_return_null=1:die_after_fork=0",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
}


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    note: str = ""

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.note += other.note

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed"


Judge = Callable[[int, str], Tally]  # From an exit code and the output.


def by_exit_code(code: int, _output: str) -> Tally:
    return Tally(failed=1) if code else Tally(passed=1)


def by_summary(passed: str, failed: str) -> Judge:
    """Sums the counts that two patterns find. A crash, or a run with no test in it, is a failure too."""

    def judge(code: int, output: str) -> Tally:
        good, bad = (sum(map(int, re.findall(pattern, output, re.MULTILINE))) for pattern in (passed, failed))
        return Tally(good, max(bad, int(code != 0 or good == 0)))

    return judge


def by_conformance(label: str, excused: Collection[str]) -> Judge:
    """One test: `cxla check` came to its end, and no file failed but those with these stems."""

    def judge(code: int, output: str) -> Tally:
        summary = re.search(r"^(\d+) passed, (\d+) failed$", output, re.MULTILINE)
        if code not in (0, 1) or not summary:
            return Tally(failed=1)
        good, bad = int(summary[1]), int(summary[2])
        failures = re.findall(r"^FAIL (.*?\.mlir): ", output, re.MULTILINE)
        holds = sum(Path(path).stem in excused for path in failures) == bad
        return Tally(int(holds), int(not holds), f"\n  {label}: {good} of {good + bad} files conform")

    return judge


CMOCKA = by_summary(r"^\[  PASSED  \] (\d+) test", r"^\[  FAILED  \] (\d+) test")
PYTEST = by_summary(r"(\d+) passed(?=.* in [\d.]+s)", r"(\d+) (?:failed|error)(?=.* in [\d.]+s)")


def by_selection(code: int, output: str) -> Tally:
    """For pytest with -m, which may leave out every test of a file. A file that has none still fails."""
    is_left_out = code == 5 and re.search(r"^\d+ deselected in ", output, re.MULTILINE)
    return Tally() if is_left_out else PYTEST(code, output)


@dataclass
class Task:
    name: str
    command: Sequence[str | Path]
    judge: Judge = by_exit_code
    environment: dict[str, str] = field(default_factory=dict)

    def run(self) -> Tally:
        try:
            done = subprocess.run(
                self.command,
                cwd=ROOT,
                env=os.environ | SANITIZER_OPTIONS | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TIME_LIMIT_S,
            )
            code, output = done.returncode, done.stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            code, output = -1, str(error)[-200:]
        tally = self.judge(code, output)
        if tally.failed:
            print(f"FAILED {self.name} (exit code {code})\n{output[-20_000:].rstrip()}\n", flush=True)
        return tally


def run_stage(name: str, tasks: Iterator[Task], total: Tally) -> bool:
    start, tally = time.monotonic(), Tally()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for outcome in pool.map(Task.run, tasks):
            tally.add(outcome)
    print(f"{name}: {tally} in {time.monotonic() - start:.0f} s{tally.note}", flush=True)
    total.add(tally)
    return not tally.failed


def python(*words: str | Path) -> list[str | Path]:
    return [sys.executable, *words]


def files(folder: str, pattern: str) -> list[Path]:
    return sorted(file.relative_to(ROOT) for file in (ROOT / folder).rglob(pattern))


def without_checks(program: Path) -> str:
    """A conformance file as any command can compile it. Only `cxla check` knows its checks."""
    return "".join(line for line in program.read_text().splitlines(True) if "@check." not in line)


def configure(folder: Path, *options: str) -> Iterator[Task]:
    yield Task("cmake", ["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DCXLA_TESTS=ON", *options])


def build(folder: Path, *targets: str) -> Iterator[Task]:
    yield Task("ninja", ["cmake", "--build", folder, "--target", *(targets or ["all"])])


def tidy_sources() -> list[str]:
    """Every file that is compiled; of a *.isa.c, the portable form and the widest."""
    sources = [entry["file"] for entry in json.loads((BUILD / "compile_commands.json").read_text())]
    return sorted({source for source in sources if "/isa/avx2/" not in source})


def lint() -> Iterator[Task]:
    c_files = [file for folder in C_FOLDERS for file in files(folder, "*.[ch]")]
    yield Task("mypy", python("-m", "mypy", "."))
    yield Task("ruff check", python("-m", "ruff", "check"))
    yield Task("ruff format", python("-m", "ruff", "format", "--check"))
    yield Task("clang-format", ["clang-format", "--dry-run", "--Werror", *c_files])
    yield Task("include order", python("scripts/include_order.py"))
    for source in tidy_sources():
        yield Task(f"clang-tidy {source}", ["clang-tidy", "--quiet", "--config-file=.clang-tidy", "-p", BUILD, source])


def unit_tests(folder: Path, skipped: tuple[str, ...] = ()) -> Iterator[Task]:
    for source in files("tests", "*_test.c"):
        if str(source).startswith(skipped):
            continue
        yield Task(str(source), [folder / "tests" / "_".join(source.with_suffix("").parts[1:])], CMOCKA)


def python_tests(folder: Path, under: str, *options: str) -> Iterator[Task]:
    judge = by_selection if "-m" in options else PYTEST
    for source in [Path(under)] if under.endswith(".py") else files(under, "*_test.py"):
        command = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *options, source)
        yield Task(str(source), command, judge, {"CXLA_BUILD": str(folder), "XLA_FLAGS": QUICK_XLA})


def fuzzer(folder: Path, count: int) -> Iterator[Task]:
    yield Task("fuzzer", [folder / "cxla-fuzz", "--count", str(count), "--output", folder / "fuzz-failures"])


def conformance(folder: Path, tiers: Sequence[str], step: int) -> Iterator[Task]:
    """Every file must pass. Of testdata, one in `step` is run."""
    for suite in ("testdata", "math", "quantized", "interpret"):
        programs = sorted((CONFORMANCE / suite).glob("*.mlir"))[:: step if suite == "testdata" else 1]
        for tier in tiers:
            label = f"{suite} with CXLA_JIT={tier}"
            judge = by_conformance(label, INEXACT_FILES)
            yield Task(f"conformance: {label}", [folder / "cxla", "check", *programs], judge, {"CXLA_JIT": tier})


def run_conformance(name: str, tasks: Iterator[Task], total: Tally) -> None:
    if (CONFORMANCE / "testdata").is_dir():
        run_stage(name, tasks, total)
    else:
        print(f"{name}: skipped, because CXLA_CONFORMANCE ({CONFORMANCE}) has no testdata folder")


def run_tests(total: Tally) -> None:
    if run_stage("build", build(BUILD), total):
        run_stage("unit tests", unit_tests(BUILD), total)
        run_stage("Python tests", python_tests(BUILD, "tests"), total)
        run_stage("fuzzer", fuzzer(BUILD, FUZZED), total)
        run_conformance("conformance", conformance(BUILD, TIERS, 1), total)


def run_sanitized(total: Tally, skipped: tuple[str, ...]) -> None:
    """Warnings are not errors here: the sanitizers' added branches make GCC give false ones."""
    unusable = [] if "avx512" in Path("/proc/cpuinfo").read_text() else ["-DCXLA_AVX512=OFF"]
    if not run_stage("sanitized configure", configure(SANITIZED, "-DCXLA_SANITIZE=ON", *unusable), total):
        return
    if run_stage("sanitized build", build(SANITIZED), total):
        run_stage("sanitized unit tests", unit_tests(SANITIZED, skipped), total)
        run_stage("sanitized command", python_tests(SANITIZED, "tests/command", "-m", "not unsanitized"), total)
        run_stage("sanitized fuzzer", fuzzer(SANITIZED, SANITIZED_FUZZED), total)
        run_conformance("sanitized conformance", conformance(SANITIZED, ["auto"], SANITIZED_SAMPLE), total)


def run_threaded(total: Tally) -> None:
    configuring = configure(THREADED, "-DCXLA_SANITIZE=thread", "-DCXLA_AVX2=OFF", "-DCXLA_AVX512=OFF")
    if run_stage("configure", configuring, total) and run_stage("build", build(THREADED, *THREADED_TESTS), total):
        run_stage("TSan", (Task(name, [THREADED / "tests" / name], CMOCKA) for name in THREADED_TESTS), total)


def by_coverage(code: int, output: str) -> Tally:
    lines = re.search(r"^lines: .*", output, re.MULTILINE)
    return Tally(int(not code), int(code != 0), f"\n  {lines[0]}" if lines else "")


def run_covered(total: Tally) -> None:
    """The tests of `make test`, but for those of installing. Leaves a report in build-coverage."""
    configuring = configure(COVERED, "-DCMAKE_BUILD_TYPE=Coverage", "-DCMAKE_C_FLAGS=-O1 --coverage")
    if not run_stage("configure", configuring, total) or not run_stage("build", build(COVERED), total):
        return
    for counts in COVERED.rglob("*.gcda"):
        counts.unlink()
    run_stage("unit tests", unit_tests(COVERED), total)
    folders = [f"tests/{path.name}" for path in sorted((ROOT / "tests").iterdir()) if path.is_dir()]
    tasks = (python_tests(COVERED, folder, "-m", "not unsanitized") for folder in folders if folder != "tests/frame")
    run_stage("Python tests", itertools.chain.from_iterable(tasks), total)
    run_stage("fuzzer", fuzzer(COVERED, SANITIZED_FUZZED), total)
    run_conformance("conformance", conformance(COVERED, ["auto"], 1), total)
    # Threads race on the counts, which can spoil a number of hits, and inlining repeats a function on several lines.
    flags = ["--gcov-ignore-parse-errors=all", "--merge-mode-functions=merge-use-line-min", "--merge-lines", "-j2"]
    flags += ["--filter=src/", f"--txt={COVERED}/lines.txt", "--print-summary", f"--fail-under-line={LEAST_COVERAGE}"]
    run_stage("coverage", iter([Task("gcovr", python("-m", "gcovr", *flags, COVERED), by_coverage)]), total)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", default="all", choices=["all", "tests", "lint", "sanitize", "sanitize-threads", "coverage"]
    )
    part = parser.parse_args().part
    total = Tally()
    configuring = configure(BUILD, "-DCXLA_WERROR=ON", "-DCXLA_BENCHMARKS=ON")
    if part in ("all", "tests", "lint") and run_stage("configure", configuring, total):
        if part in ("all", "tests"):
            run_tests(total)
        if part in ("all", "lint"):
            run_stage("lint", lint(), total)
    if part in ("all", "sanitize"):
        run_sanitized(total, SLOW_SANITIZED if part == "all" else ())
    if part == "sanitize-threads":
        run_threaded(total)
    if part == "coverage":
        run_covered(total)
    print(total)
    return int(total.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
