"""Programs across the processes of mpirun: what they compute, and how each kind of fault ends."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ADD = """({^bb(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>})"""
ALL = "{replica_groups = dense<> : tensor<0x0xi64>}"


def program(size, body):
    """%x is a vector full of the replica's number plus one. The result is the sum of the %y that the body gives."""
    return f"""func.func @main() -> tensor<i32> {{
      %u = stablehlo.replica_id : tensor<ui32>
      %id = stablehlo.convert %u : (tensor<ui32>) -> tensor<i32>
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %own = stablehlo.add %id, %one : tensor<i32>
      %token = stablehlo.after_all : !stablehlo.token
      %x = stablehlo.broadcast_in_dim %own, dims = [] : (tensor<i32>) -> VECTOR
      {body}
      %sum = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0]
          : (VECTOR, tensor<i32>) -> tensor<i32>
      return %sum : tensor<i32>
    }}""".replace("VECTOR", f"tensor<{size}xi32>")


def all_reduce(name):
    return f'{name} = "stablehlo.all_reduce"(%x) {ADD} {ALL} : (VECTOR) -> VECTOR'


def by_replica(*branches):
    """Each gives a %z. The last serves all later replicas."""
    regions = ", ".join(f"{{ {branch} stablehlo.return %z : VECTOR }}" for branch in branches)
    return f'%y = "stablehlo.case"(%id) ({regions}) : (tensor<i32>) -> VECTOR'


def route(pairs):
    return f"""{{channel_handle = #stablehlo.channel_handle<handle = 0, type = 1>, is_host_transfer = false,
        source_target_pairs = dense<{pairs}> : tensor<{len(pairs)}x2xi64>}}"""


def receive(name, pairs):
    return (
        f"""{name}, %t = "stablehlo.recv"(%token) {route(pairs)} : (!stablehlo.token) -> (VECTOR, !stablehlo.token)"""
    )


RING = [[0, 1], [1, 2], [2, 3], [3, 0]]
SEND = f'%s = "stablehlo.send"(%x, %token) {route(RING)} : (VECTOR, !stablehlo.token) -> !stablehlo.token\n'
PERMUTE = f"""%y = "stablehlo.collective_permute"(%x) {{source_target_pairs = dense<{RING}> : tensor<4x2xi64>}}
    : (VECTOR) -> VECTOR"""
FAIL = '%z, %t = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (VECTOR, !stablehlo.token)'  # Nobody feeds it.
SKIP = "%z = stablehlo.negate %x : VECTOR"
SMALL, LARGE = 3, 1_000_003  # One goes in a letter, and the other as a shipment.
BODIES = {
    "sum": all_reduce("%y"),
    "permute": PERMUTE,
    "send": SEND + receive("%y", RING),
    "fail": by_replica(all_reduce("%z"), FAIL),
    "skip": by_replica(all_reduce("%z"), SKIP),
    "circle": receive("%y", [[0, 1], [1, 0]]),
}


@pytest.fixture(scope="module")
def job(cxla, mpirun, tmp_path_factory):
    """Takes each process's count of devices and its words. Gives the outcome, and the texts by word and device."""
    folder = tmp_path_factory.mktemp("programs")
    for name, body in BODIES.items():
        for size in SMALL, LARGE:
            (folder / f"{name}{size}").write_text(program(size, body))

    def run(*processes, variables=(), transport="vader"):
        words = []
        for devices, own in processes:
            replica = cxla.parent / "tests/mpi_replica"
            words += [":", "-n", 1, "env", f"CXLA_CPU_DEVICES={devices}", *variables, replica, *own.split()]
        done, texts = mpirun(*words[1:], transport=transport, cwd=folder), {}
        for line in done.stdout.splitlines():
            place, _, text = line.partition(": ")
            texts.setdefault(place, []).append(text)
        return done, texts

    return run


@pytest.mark.parametrize(("devices", "transport"), [((1, 1, 1, 1), "vader"), ((1, 3), "tcp"), ((2, 2), "vader")])
def test_collectives_cross_processes(job, devices, transport):
    words = " ".join(f"{name}{size}" for name in ("sum", "permute", "send") for size in (SMALL, LARGE))
    done, texts = job(*((count, f"{words} {words}") for count in devices), transport=transport)
    assert done.returncode == 0, done.stderr
    for size in SMALL, LARGE:
        for replica in range(4):
            assert texts[f"sum{size} on cpu:{replica}"] == [str(10 * size)] * 2
            for name in "permute", "send":
                assert texts[f"{name}{size} on cpu:{replica}"] == [str(((replica - 1) % 4 + 1) * size)] * 2


def test_each_process_sees_all_devices_and_has_its_own(job):
    _, texts = job((2, "devices"), (1, "devices"))
    assert texts == {
        "devices on cpu:0": ["0 of 0, ours", "1 of 0, ours", "2 of 1, theirs"],
        "devices on cpu:2": ["2 of 1, ours", "0 of 0, theirs", "1 of 0, theirs"],
    }
    _, texts = job((1, "devices"), (1, "devices"), variables=["CXLA_MPI=off"])
    assert texts == {"devices on cpu:0": ["0 of 0, ours"] * 2}


@pytest.mark.parametrize("transport", ["vader", "tcp"])
def test_a_failed_run_fails_everywhere_and_the_next_one_works(job, transport):
    faults = {
        (f"fail{SMALL}",) * 2: "process 1: ",
        (f"fail{LARGE}",) * 2: "process 1: ",
        (f"skip{SMALL}",) * 2: "do not match",
        (f"skip{LARGE}",) * 2: "do not match",
        (f"circle{SMALL}",) * 2: "do not match",
        (f"sum{LARGE}", f"sum{SMALL}"): "bytes from process",
        (f"circle{LARGE}", f"cancel circle{LARGE}"): "cancelled|do not match",
    }
    words = [" ".join(f"{pair[rank]} sum{LARGE}" for pair in faults) for rank in (0, 1)]
    done, _ = job((1, words[0]), (1, words[1]), transport=transport)
    assert done.returncode == 0, done.stderr
    for rank in 0, 1:
        lines = [line for line in done.stdout.splitlines() if f" on cpu:{rank}: " in line]
        assert lines[1::2] == [f"sum{LARGE} on cpu:{rank}: {3 * LARGE}"] * len(faults)
        for line, causes in zip(lines[::2], faults.values(), strict=True):
            assert any(cause in line for cause in causes.split("|")), line


def test_a_late_process_is_no_deadlock(job):
    _, texts = job((1, f"sum{LARGE}"), (1, f"dawdle sum{LARGE}"), (1, f"sum{LARGE}"))
    assert list(texts.values()) == [[str(6 * LARGE)]] * 3


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("die", None),
        ("quit", "host 1 has left the job"),
        ("", "host 1 has left the job"),
        ("hang", "not answered for 0.5 seconds, which is CXLA_PEER_TIMEOUT"),
    ],
)
def test_the_job_fails_when_a_process_is_lost(job, mishap, message):
    variables = ["CXLA_PEER_TIMEOUT=0.5"] * (mishap == "hang")
    done, texts = job((1, f"sum{LARGE} sum{LARGE}"), (1, mishap), variables=variables)
    assert done.returncode != 0
    if message:
        first, second = texts[f"sum{LARGE} on cpu:0"]
        assert message in first and "this process has left the job" in second


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("CXLA_MPI=yes", "CXLA_MPI: expected auto, off or always, found 'yes'"),
        ("CXLA_PEER_TIMEOUT=soon", "CXLA_PEER_TIMEOUT: expected 0.1 to"),
        ("CXLA_VISIBLE_DEVICES=0", "cannot be hidden in an MPI job"),
        ("CXLA_MPI=auto", "built without it\nInstall Open MPI"),
    ],
)
def test_what_keeps_a_process_from_joining_is_named(cxla, tmp_path, variable, message):
    alone = shutil.copy(cxla, tmp_path)
    done = subprocess.run(["env", "OMPI_COMM_WORLD_SIZE=2", variable, alone, "devices"], capture_output=True, text=True)
    assert done.returncode != 0 and message in done.stderr


def test_sharded_jax(mpirun, root):
    variables = {"PYTHONPATH": str(root / "python"), "JAX_PLATFORMS": "cxla", "CXLA_CPU_DEVICES": "2"}
    done = mpirun("-n", 2, sys.executable, Path(__file__).with_name("sharded_jax.py"), env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == ["process 0 of 2 has [0, 1]", "process 1 of 2 has [2, 3]"]
