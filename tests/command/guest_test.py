"""cxla in someone else's process: how it ends, what it uses when idle, and which limits of the system it follows."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from driver import SQUARE_PLUS_TEN, X, children

pytestmark = pytest.mark.unsanitized

HOT = """func.func @main() -> tensor<2000000xf32> {
  %i = stablehlo.iota dim = 0 : tensor<2000000xf32>
  %y = stablehlo.tanh %i : tensor<2000000xf32>
  return %y : tensor<2000000xf32>
}"""
ENDLESS = """func.func @main(%x: tensor<50xf32>) -> tensor<50xf32> {
  %y = stablehlo.while(%v = %x) : tensor<50xf32>
  cond {
    %first = stablehlo.slice %v [0:1] : (tensor<50xf32>) -> tensor<1xf32>
    %one = stablehlo.reshape %first : (tensor<1xf32>) -> tensor<f32>
    %more = stablehlo.compare EQ, %one, %one : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.negate %v : tensor<50xf32>
    stablehlo.return %next : tensor<50xf32>
  }
  return %y : tensor<50xf32>
}"""


def eventually(find):
    deadline = time.monotonic() + 100
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def has_ended(process_id):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


@contextlib.contextmanager
def guest(command, way, **variables):
    """Gives the process and its helper, once it has stopped running programs."""
    words = [command.path.parent / "tests/guest", command.path.parent / "libcxla.so", command.write("p.mlir", HOT), way]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "env": os.environ | variables}
    with subprocess.Popen(words, cwd=command.folder, **options) as process:
        try:
            helper = eventually(lambda: next(children(process), None))
            process.stdin.write(b"\n")
            assert process.stdout.readline() == b"ready\n"
            yield process, helper
        finally:
            process.kill()


@pytest.mark.parametrize("way", ["exit", "release", "unload", "release and unload"])
@pytest.mark.parametrize("is_busy", [False, True])
def test_a_host_may_end_during_a_compile_and_no_helper_stays(command, way, is_busy):
    busy = command.folder / command.write("busy", "#!/bin/sh\nexec cat\n")  # It takes requests, and answers none.
    busy.chmod(0o755)
    with guest(command, way, CXLA_HELPER=str(busy) * is_busy) as (process, helper):
        assert has_ended(helper) or "release" not in way
        process.stdin.write(b"\n")
        assert process.wait(100) == 0
        eventually(lambda: has_ended(helper))


def test_an_idle_client_wakes_no_thread(command):
    def activity(process):
        with contextlib.suppress(OSError):  # A thread has ended.
            lines = [line for task in Path(f"/proc/{process.pid}/task").iterdir() for line in (task / "status").open()]
            return [line for line in lines if line.startswith("State") or "ctxt_switches" in line]

    def is_at_rest(process):
        before = activity(process)
        time.sleep(0.5)
        return before and before == activity(process) and not any("running" in line for line in before)

    with guest(command, "exit", CXLA_THREADS="4") as (process, _):
        eventually(lambda: is_at_rest(process))


def test_ctrl_c_ends_the_command_and_its_helper(command):
    words = [command.path, "run", *command.files(ENDLESS, X), "-o", "out"]
    with subprocess.Popen(words, cwd=command.folder, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as process:
        try:
            helper = eventually(lambda: next(children(process), None))
            process.send_signal(signal.SIGINT)
            assert process.wait(100) == -signal.SIGINT
        finally:
            process.kill()
    eventually(lambda: has_ended(helper))
    assert not list(command.folder.glob("out/*"))


@pytest.fixture
def with_mounts(command):
    """Runs a script that may mount, with the command as $0."""
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"], capture_output=True).returncode:
        pytest.skip("this system allows no mount namespace")

    def run(script):
        words = ["unshare", "-rm", "sh", "-ec", script, command.path]
        done = subprocess.run(words, cwd=command.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ("echo 50000 100000 > cpu.max", 1),
        ("echo 150000 100000 > cpu.max", 2),
        ("echo max 100000 > cpu.max", 1024),
        ("mkdir cpu; echo 100000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us", 1),
    ],
)
def test_the_threads_follow_the_cgroup_quota(with_mounts, files, limit):
    own = 'echo 0::/a/b > own; mount --bind own /proc/$$/cgroup; exec env -u CXLA_THREADS "$0" devices'
    printed = with_mounts(f"mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; {files}; {own}")
    assert f", {min(limit, len(os.sched_getaffinity(0)))} thread" in printed


def test_a_full_disk_or_a_read_only_cache_loses_nothing(command, with_mounts):
    run = f'"$0" run {" ".join(command.files(SQUARE_PLUS_TEN, X))}'
    printed = with_mounts(f"""
        mkdir disk; mount -t tmpfs -o size=64k none disk
        {run} -o disk/out; "$0" compile p.mlir -o disk/saved; mkdir disk/cache; cp -r disk before
        cat /dev/zero > disk/filler || true
        {run} -o disk/out 2>&1 && exit 1
        "$0" compile p.mlir -o disk/saved 2>&1 && exit 1
        export CXLA_CACHE=disk/cache CXLA_JIT=always
        {run} -o full
        rm disk/filler; diff -r before/out disk/out; cmp before/saved disk/saved; find disk -name '*.tmp'
        mount -o remount,ro disk
        {run} -o locked""")
    assert printed.count("No space left on device") == 2 and ".tmp" not in printed
    assert command.results("full")[0].tolist() == command.results("locked")[0].tolist() == (X * X + 10).tolist()
