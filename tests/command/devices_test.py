"""Choosing a device, its options, `cxla devices` and `cxla doctor`."""

import os
import shutil

import pytest


@pytest.fixture
def faulty(cxla):
    return f"pjrt:{cxla.parent}/tests/libfaulty_plugin.so"


def test_devices_lists_every_host(command, faulty):
    lines = command("devices", "--device", faulty).stdout.splitlines()
    assert len(lines) == 8
    assert lines[3] == "faulty:7  mock chip, chip [1,1,0], core 1"
    assert lines[6] == "faulty:2  mock chip, chip [1,0,0], core 0, of process 0"


def test_visible_devices_hide_the_others(command, faulty):
    lines = command("devices", "--device", faulty, env={"CXLA_VISIBLE_DEVICES": "2"}).stdout.splitlines()
    assert [line.split()[0] for line in lines if "process" not in line] == ["faulty:6"]
    assert (
        "cpu has none of the visible devices [1]"
        in command("devices", env={"CXLA_VISIBLE_DEVICES": "1"}, code=1).stderr
    )


def test_inspect_shows_what_a_plugin_is_given(command, faulty):
    program = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.log2 %x : tensor<f32>
      return %0 : tensor<f32>
    }"""
    printed = command("inspect", command.write("p.mlir", program), "--device", faulty).stdout
    assert "stablehlo.log " in printed and "stablehlo.log2" not in printed


def test_auto_says_what_it_took(command):
    done = command("devices", "--device", "auto")
    taken = done.stderr.split("cxla: auto took ")[1].split()[0].rstrip(",")
    assert done.stdout == command("devices", "--device", taken).stdout


@pytest.mark.parametrize(
    ("variable", "values"),
    [
        ("CXLA_MAX_IN_FLIGHT", ["0", "-1", "1.5", "many", "1e9"]),
        ("CXLA_MEMORY_FRACTION", ["0", "1.5", "50%", "nan"]),
        ("CXLA_PREALLOCATE", ["yes", "2"]),
        ("CXLA_START_TIMEOUT", ["-1", "5s", "inf"]),
        ("CXLA_VISIBLE_DEVICES", ["0,", ",0", "-1", "0 1", "all", "0," * 300 + "0"]),
    ],
)
def test_a_bad_setting_is_named(command, variable, values):
    for value in values:
        message = command("devices", env={variable: value}, code=1).stderr
        assert message.startswith(f"cxla: {variable}: expected ") and message.endswith(f"found '{value}'\n")


def test_a_library_that_is_no_plugin(command, cxla):
    message = command("devices", "--device", f"pjrt:{cxla.parent}/libcxla.so", code=1).stderr
    assert "libcxla.so is no PJRT plugin: it has no function GetPjrtApi" in message


def test_doctor_passes_a_sound_set_up(command, cxla):
    printed = command("doctor", "--device", f"pjrt:{cxla.parent}/libcxla_pjrt.so").stdout
    assert "FAILED" not in printed
    assert "\nnative code  ok\nLAPACK       ok\n" in printed
    assert "libcxla_pjrt.so: PJRT 0.114, StableHLO 1.24.0\n  cxla:0 " in printed


def test_doctor_names_each_fault(command, faulty):
    broken = {"CXLA_HELPER": "nothing", "CXLA_LAPACK": "libnothing.so", "CXLA_DEVICE": "pjrt:missing.so"}
    printed = command("doctor", env=broken, code=1).stdout
    assert "  CXLA_HELPER=nothing\n" in printed and "\ncpu          ok" in printed
    assert "native code  FAILED: cxla-codegen is missing" in printed
    assert "libnothing.so" in printed.split("LAPACK       FAILED: ")[1]
    assert "missing.so" in printed.split("pjrt:missing.so FAILED: ")[1]
    assert "FAILED: it computes 3 * 3 as 3" in command("doctor", "--device", faulty, code=1).stdout


@pytest.mark.parametrize(("version", "code", "text"), [("0.9.0", 1, "FAILED: 0.9.0 in"), ("0.10.2", 0, "0.10.2 in")])
def test_doctor_tells_of_the_machine_the_modules_and_jax(command, version, code, text):
    (command.folder / f"jax-{version}.dist-info").mkdir()
    printed = command("doctor", env={"PYTHONPATH": str(command.folder)}, code=code).stdout
    assert "\nloops        portable" in printed and f"\nCPUs         {len(os.sched_getaffinity(0))} in" in printed
    assert "\nMPI          found\nplot         found\n" in printed and f"\nJAX          {text}" in printed


@pytest.mark.unsanitized
def test_doctor_gives_the_fix_for_an_absent_module(command):
    command.path = shutil.copy(command.path, command.folder)
    assert "libexec/cxla): install libopenmpi-dev" in command("doctor", code=1).stdout
