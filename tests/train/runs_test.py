"""Whole runs of the examples on Fashion-MNIST: their files, being killed, and damaged checkpoints."""

import base64
import gzip
import io
import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist")
SMALL = ["--data", "fashion", "--limit", "300", "--epochs", "2"]  # The last batch of an epoch is short.


def fashion(name, offset):
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=offset)


@pytest.fixture(scope="module")
def example(cxla):
    def run(name, *words, code=0):
        done = subprocess.run([cxla.parent / "examples" / name, *words], capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture(scope="module")
def finished(example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    example("mnist", *SMALL, "--out", folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def log_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def accuracy_in(printed):
    return float(re.fullmatch(r"test accuracy ([\d.]+)", printed.splitlines()[-1])[1])


def test_the_files_of_a_run_agree_with_numpy(finished, cxla, tmp_path):
    images = fashion("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)[:300]
    labels = fashion("t10k-labels-idx1-ubyte.gz", 8)[:300]
    saved = np.load(finished / "checkpoint.npz")
    assert (saved["cxla_checkpoint_version"], saved["step"], saved["seed"], saved["optimizer/count"]) == (1, 6, 0, 6)
    assert saved["optimizer/second/output/kernel"].shape == (128, 10)
    x = (images.reshape(300, -1) / 255 - 0.25) / 0.35
    for layer in ("hidden1", "hidden2", "output"):
        logits = x @ saved[f"model/{layer}/kernel"] + saved[f"model/{layer}/bias"]
        x = np.maximum(logits, 0)
    predicted, confusion = logits.argmax(1), np.zeros((10, 10), int)
    np.add.at(confusion, (labels, predicted), 1)

    header, *_, last = log_of(finished)
    assert (header["version"], header["steps"], header["classes"][1]) == (1, 6, "Trouser")
    assert last["confusion"] == confusion.tolist()
    assert last["test_accuracy"] == pytest.approx(np.mean(predicted == labels))
    assert last["test_loss"] == pytest.approx(np.mean(np.log(np.exp(logits).sum(1)) - logits[range(300), labels]), 1e-5)
    for i, sample in enumerate(json.loads((finished / "samples.json").read_text())["images"]):
        assert (sample["label"], sample["predicted"]) == (labels[i], predicted[i])
        np.testing.assert_array_equal(
            Image.open(io.BytesIO(base64.b64decode(sample["png"], validate=True))), images[i, ..., 0]
        )

    np.save(tmp_path / "image.npy", images[:1])
    subprocess.run([cxla, "run", finished / "model.mlir", tmp_path / "image.npy", "-o", tmp_path], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "0.npy"), logits[:1], atol=1e-4)


@pytest.mark.parametrize("words", ["mnist --model cnn", "cifar --model vgg --width 4 --depth 1"])
def test_a_killed_run_ends_with_the_same_bits(example, cxla, tmp_path, words):
    """With dropout and Adam; and with augmentation, batch norm and momentum. Most of the time goes on checkpoints."""
    name, *words = [*words.split(), *SMALL, "--batch-size", "16"]
    example(name, *words, "--out", tmp_path / "whole")
    broken = tmp_path / "broken"
    again = [*words, "--out", broken, "--resume", "--checkpoint-seconds", "1e-9"]
    for threads, lines in [("1", 0), ("3", 4), ("2", 19), ("1", 30)]:
        command, environment = [cxla.parent / "examples" / name, *again], os.environ | {"CXLA_THREADS": threads}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as run:
            log = broken / "metrics.jsonl"
            while run.poll() is None and not (log.exists() and log.read_text().count("\n") > lines):
                time.sleep(0.002)
            time.sleep(random.uniform(0, 0.02))
            run.kill()
    example(name, *again)
    for file in ("checkpoint.npz", "model.safetensors"):
        assert (broken / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()
    assert [line["step"] for line in log_of(broken) if "loss" in line] == list(range(1, 39))
    assert [line["step"] for line in log_of(broken) if "test_loss" in line] == [19, 38]
    assert not list(broken.glob(".*"))


def rewrite(path, **changes):
    members = dict(np.load(path)) | changes
    np.savez(path, **{name: member for name, member in members.items() if member is not None})


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "words", "cause"),
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "", "truncated or damaged"),
        (lambda path: os.truncate(path, 0), "", "the file is empty"),
        (flip_a_byte, "", "CRC"),
        (lambda path: rewrite(path, cxla_checkpoint_version=2), "", "has version 2"),
        (lambda path: rewrite(path, cxla_checkpoint_version=None), "", "not a checkpoint"),
        (lambda path: rewrite(path, step=None), "", "step is missing"),
        (lambda path: rewrite(path, other=1), "", "more tensors than this model"),
        (lambda path: rewrite(path, **{"model/output/bias": np.zeros(3, "f")}), "", "expected f32[10], found f32[3]"),
        (lambda path: rewrite(path, data_checksum=7), "", "its data_checksum is 7"),
        (None, "--model cnn", "conv1/kernel: it is missing"),
        (None, "--seed 5", "its seed is 0, but this run's is 5"),
        (None, "--batch-size 32", "its batch_size is 128"),
        (None, "--limit 200", "its examples is 300"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_left_alone(example, folder, damage, words, cause):
    if damage:
        damage(folder / "checkpoint.npz")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    message = example("mnist", *SMALL, *words.split(), "--out", folder, "--resume", code=1)
    assert f"{folder}/checkpoint.npz: " in message
    assert cause in message
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_new_run_keeps_the_files_of_the_old(example, folder, finished):
    example("mnist", *SMALL, "--epochs", "1", "--out", folder)
    assert (folder / "checkpoint.npz.old").read_bytes() == (finished / "checkpoint.npz").read_bytes()
    assert log_of(folder)[-1]["step"] == 3


def test_a_folder_takes_one_run_at_a_time(cxla, folder):
    command = ["flock", folder, cxla.parent / "examples/mnist", *SMALL, "--out", folder]
    assert "is in use by another run" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_terminal_gets_a_bar_with_the_time_left(cxla):
    shown = []
    read = lambda terminal: shown.append(os.read(terminal, 4096)) or shown[-1]  # noqa: E731
    assert pty.spawn([cxla.parent / "examples/mnist", *SMALL], read, lambda _: b"") == 0
    bar = rb"epoch 1/2 \[#{%d} {%d}\]  loss [\d.]+  accuracy [\d.]+  \d+:\d\d left"
    first, second, *_ = b"".join(shown).split(b"\r\x1b[K")  # Only a bar is erased, never the caller's own line.
    assert re.search(bar % (6, 14) + b"$", first)
    assert second.startswith(b"epoch 1/2 [#############")


@pytest.mark.parametrize("model", ["resnet", "mobilenet", "regnet"])
def test_each_family_learns(example, model):
    """Chance is 0.1. `make test-training` holds them to the full figures."""
    words = [
        "--data",
        "fashion",
        "--limit",
        "1280",
        "--epochs",
        "2",
        "--batch-size",
        "32",
        "--width",
        "8",
        "--depth",
        "1",
    ]
    assert accuracy_in(example("cifar", "--model", model, *words)) > 0.4


def test_xor_and_iris(example):
    np.testing.assert_allclose(np.array(re.findall(r"= (\S+)", example("xor")), float), [0, 1, 1, 0], atol=0.05)
    assert accuracy_in(example("iris")) >= 0.9


@pytest.mark.parametrize("name", ["xor", "iris", "mnist", "cifar"])
def test_command_lines(example, name):
    assert "--epochs N" in example(name, "--help")
    assert "no such flag" in example(name, "--epoch", code=2)
    assert "expected a whole number" in example(name, "--epochs=1.5", code=2)


def test_ctrl_c_saves_a_checkpoint_that_resumes(cxla, example, tmp_path):
    words = [*SMALL, "--limit", "3000", "--out", tmp_path]
    endless = [cxla.parent / "examples/mnist", *words, "--epochs", "1000000"]
    with subprocess.Popen(endless, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "checkpoint.npz").exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=100)[1]
    step = int(np.load(tmp_path / "checkpoint.npz")["step"])
    assert (process.returncode, message) == (
        1,
        f"training was interrupted after step {step}, which is in the checkpoint\n",
    )
    example("mnist", *words, "--epochs", str(step // 24 + 1), "--resume")
    assert np.load(tmp_path / "checkpoint.npz")["step"] == (step // 24 + 1) * 24
