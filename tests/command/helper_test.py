"""The code generator is a separate process: a small run does without it, and any run survives its loss."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from driver import SQUARE_PLUS_TEN, X, children, counters

# The logistic map is chaotic, so one wrong bit in any step changes the result.
CHAOS = """
func.func @main(%start: tensor<64xf32>, %steps: tensor<i32>) -> tensor<64xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %end:2 = stablehlo.while(%i = %zero, %x = %start) : tensor<i32>, tensor<64xf32>
  cond {
    %more = stablehlo.compare LT, %i, %steps : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %rate = stablehlo.constant dense<3.875> : tensor<64xf32>
    %square = stablehlo.multiply %x, %x : tensor<64xf32>
    %gap = stablehlo.subtract %x, %square : tensor<64xf32>
    %y = stablehlo.multiply %rate, %gap : tensor<64xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %y : tensor<i32>, tensor<64xf32>
  }
  return %end#1 : tensor<64xf32>
}"""
START = np.linspace(0.1, 0.4, 64, dtype=np.float32)
STEPS = 500_000


@pytest.fixture(scope="module")
def chaos_result():
    x, rate = START, np.float32(3.875)
    for _ in range(STEPS):
        x = rate * (x - x * x)
    return x.tolist()


@pytest.mark.unsanitized
def test_a_tiny_program_stays_under_10_mib_and_starts_no_helper(command):
    """A child inherits its parent's peak, so the parent is GNU time, which is small, and not Python."""
    words = ["time", "-f", "peak_kib: %M", command.path, "run", *command.files(SQUARE_PLUS_TEN, X), "--counters"]
    found = counters(subprocess.run(words, cwd=command.folder, capture_output=True, text=True, check=True).stderr)
    assert found["peak_kib"] < 10 * 1024
    assert found["helper_starts"] == found["helper_failures"] == 0


@pytest.mark.parametrize("delay_s", [0, 0.02, 0.1])
def test_killing_the_helper_in_mid_run_changes_no_result(command, chaos_result, delay_s):
    """The run cannot end before the kill, because its result goes to a pipe that is read only afterwards."""
    (command.folder / "out").mkdir()
    os.mkfifo(command.folder / "out/0.npy")
    words = [command.path, "run", *command.files(CHAOS, START, np.int32(STEPS)), "-o", "out"]
    with subprocess.Popen(words, cwd=command.folder) as process:
        try:
            deadline = time.monotonic() + 60
            while not (helper := next(children(process), None)):
                assert process.poll() is None and time.monotonic() < deadline, "no helper was started"
            time.sleep(delay_s)
            os.kill(helper, signal.SIGKILL)
            saved = subprocess.run(["cat", command.folder / "out/0.npy"], capture_output=True, timeout=60).stdout
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert np.load(command.folder / command.write("saved.npy", saved)).tolist() == chaos_result


@pytest.mark.parametrize("helper", ["absent", "/bin/true"])
def test_a_missing_or_silent_helper_is_counted_and_changes_no_result(command, chaos_result, helper):
    files = command.files(CHAOS, START, np.int32(STEPS))
    done = command("run", *files, "-o", "out", "--counters", env={"CXLA_HELPER": helper, "CXLA_JIT": "always"})
    found = counters(done.stderr)
    assert found["helper_failures"] > 0 and found["native_calls"] == 0
    assert command.results()[0].tolist() == chaos_result
