"""`make test-mpi`: the whole MLP, in one process, in two, and across two network namespaces."""

import os
import subprocess


def test_the_mlp_reaches_its_accuracy_with_the_same_bits(cxla, mpirun, on_two_hosts, tmp_path):
    words = [cxla.parent / "examples/mnist", "--data", "fashion", "--model", "mlp", "--data-parallel", "--out"]
    printed = {
        "devices": subprocess.check_output(
            [*words, tmp_path / "devices"], env=os.environ | {"CXLA_CPU_DEVICES": "2"}, text=True
        ),
        "processes": mpirun("-n", 2, "-x", "CXLA_THREADS=1", *words, tmp_path / "processes").stdout,
        "namespaces": on_two_hosts(*words, tmp_path / "namespaces")[0],
    }
    for name, text in printed.items():
        print(name, *text.splitlines()[-2:], sep="\n")
        assert float(text.splitlines()[-1].removeprefix("test accuracy ")) >= 0.88
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in printed}) == 1
