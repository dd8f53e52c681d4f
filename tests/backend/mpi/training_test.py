"""Data-parallel training gives the same bits wherever its replicas are."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SMALL = ["--data", "fashion", "--limit", "301", "--epochs", "2", "--data-parallel"]  # The last batch is odd.


def in_one_process(example, folder, *words):
    subprocess.run([example, *words, "--out", folder], env=os.environ | {"CXLA_CPU_DEVICES": "2"}, check=True)
    return (folder / "model.safetensors").read_bytes()


def test_two_processes_give_the_bits_of_two_devices(cxla, mpirun, tmp_path):
    words = [cxla.parent / "examples/cifar", *SMALL, "--limit", "21", "--batch-size", "16", "--model", "vgg"]
    done = mpirun("-n", 2, *words, "--out", tmp_path / "job")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("test accuracy") == 1
    assert (tmp_path / "job/model.safetensors").read_bytes() == in_one_process(words[0], tmp_path / "one", *words[1:])


def test_across_two_network_namespaces(cxla, on_two_hosts, tmp_path):
    mnist = cxla.parent / "examples/mnist"
    _, received = on_two_hosts(mnist, *SMALL, "--out", tmp_path / "job")
    weights = in_one_process(mnist, tmp_path / "one", *SMALL)
    assert (tmp_path / "job/model.safetensors").read_bytes() == weights
    assert received > 5 * len(weights)  # Each of six steps sends as much as the weights.


def test_hosts_with_other_settings_are_refused(cxla, mpirun):
    mnist = ["-n", 1, cxla.parent / "examples/mnist", *SMALL]
    done = mpirun(*mnist, ":", *mnist, "--seed", 3)
    assert done.returncode != 0 and "this host's seed is 3, but the first host's is 0" in done.stderr


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_job_ends_and_resumes_from_a_whole_checkpoint(cxla, job_command, mpirun, tmp_path, victim):
    words = [cxla.parent / "examples/mnist", *SMALL]
    noting = ["sh", "-c", f'echo $$ > {tmp_path}/rank$OMPI_COMM_WORLD_RANK; exec "$@"', "sh"]
    endless = [*noting, *words, "--epochs", "1000000", "--checkpoint-seconds", "1e-9", "--out", tmp_path / "job"]
    with subprocess.Popen(job_command("-n", 2, *endless), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        while not (tmp_path / "job/checkpoint.npz").exists() and job.poll() is None:
            time.sleep(0.001)
        os.kill(int(Path(f"{tmp_path}/rank{victim}").read_text()), signal.SIGKILL)
        assert job.wait(120) != 0
    words += ["--resume", "--epochs", str(np.load(tmp_path / "job/checkpoint.npz")["step"] // 3 + 2)]
    shutil.copytree(tmp_path / "job", tmp_path / "one")
    resume = ["-n", 1, *words, "--out"]
    done = mpirun(*resume, tmp_path / "job", ":", *resume, tmp_path / "unused")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "job/model.safetensors").read_bytes() == in_one_process(words[0], tmp_path / "one", *words[1:])
    assert not (tmp_path / "unused").exists()
