"""The scripts that guard the project notice what they should."""

import subprocess

import fuzz_parsers
import include_order
import pytest
import run_tests
from run_tests import Tally


def test_include_order_finds_each_kind_of_fault(tmp_path):
    files = {
        "src/base/low.h": '#include <stdio.h>\n#include "ir/high.h"\n',
        "src/base/sly.c": '#include "low.h"\n  #  include "../ir/high.h"\n',
        "src/ir/high.h": '#include "base/low.h"\n',
        "src/novel/new.c": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(include_order.faults(tmp_path)) == [
        "src/base/low.h:2: src/base may not include src/ir",
        "src/base/sly.c:2: src/base may not include src/ir",
        "src/novel/new.c: src/novel has no row in scripts/include_order.py",
    ]


@pytest.mark.parametrize(
    ("judge", "code", "output", "expected"),
    [
        (run_tests.CMOCKA, 0, "[  PASSED  ] 3 test(s).\n", (3, 0)),
        (run_tests.CMOCKA, 2, "[  PASSED  ] 3 test(s).\n[  FAILED  ] 2 test(s), listed below:\n", (3, 2)),
        (run_tests.CMOCKA, 99, "[  PASSED  ] 3 test(s).\nLeakSanitizer\n", (3, 1)),
        (run_tests.CMOCKA, 0, "", (0, 1)),
        (run_tests.PYTEST, 1, "E 7 passed, 9 failed\n2 failed, 5 passed, 3 errors in 0.5s\n", (5, 5)),
        (run_tests.by_selection, 5, "15 deselected in 0.02s\n", (0, 0)),
        (run_tests.by_selection, 5, "no tests ran in 0.02s\n", (0, 1)),
        (run_tests.by_selection, 1, "1 failed, 2 deselected in 0.02s\n", (0, 1)),
        (run_tests.by_conformance("suite", ["a"]), 1, "FAIL x/a.mlir: b\n2 passed, 1 failed\n", (1, 0)),
        (run_tests.by_conformance("suite", ["b"]), 1, "FAIL x/a.mlir: b\n2 passed, 1 failed\n", (0, 1)),
        (run_tests.by_conformance("suite", ["a"]), -11, "FAIL x/a.mlir: b\n", (0, 1)),
    ],
)
def test_no_failure_goes_uncounted(judge, code, output, expected):
    tally = judge(code, output)
    assert (tally.passed, tally.failed) == expected


def test_a_task_that_cannot_start_fails(tmp_path):
    assert run_tests.Task("absent", [tmp_path / "absent"]).run() == Tally(failed=1)


@pytest.mark.parametrize(
    ("programs", "cause"), [({}, "has no apt"), ({"apt-get": "exit 9", "id": "echo 1000"}, "takes root")]
)
def test_without_apt_or_root_the_packages_are_named(root, tmp_path, programs, cause):
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    words = [root / "scripts/packages", "install", "tools"]
    done = subprocess.run(words, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and cause in done.stderr
    assert "apt-get install gcc libc6-dev cmake ninja-build\n" in done.stderr


def test_without_a_compiler_no_library_counts_as_present(root):
    words = ["env", "CC=/nonexistent", root / "scripts/packages", "require", "libraries", "tests"]
    named = subprocess.run(words, capture_output=True, text=True).stderr.split()
    assert {"libsleef-dev", "libopenblas0-pthread", "ocl-icd-opencl-dev"} <= set(named)


def test_the_seeds_of_libfuzzer_get_past_the_compiler(cxla):
    seeds = [*fuzz_parsers.generated(20), *fuzz_parsers.unchecked("testdata/*.mlir", 100)]
    assert len(seeds) >= 20
    for seed in seeds:
        done = subprocess.run([cxla, "inspect", "-", "--stage", "plan"], input=seed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
