"""Runs the command in a scratch folder, and makes the small programs that these tests share."""

import contextlib
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np

BF16 = np.dtype(ml_dtypes.bfloat16)
ELEMENT_TYPES = {
    np.dtype("bool"): "i1",
    **{np.dtype(f"int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)},
    **{np.dtype(f"uint{bits}"): f"ui{bits}" for bits in (8, 16, 32, 64)},
    **{np.dtype(f"float{bits}"): f"f{bits}" for bits in (16, 32, 64)},
    BF16: "bf16",
    np.dtype("complex64"): "complex<f32>",
    np.dtype("complex128"): "complex<f64>",
}

SQUARE_PLUS_TEN = """\
module @example {
  func.func public @main(%x: tensor<50xf32>) -> tensor<50xf32> {
    %ten = stablehlo.constant dense<10.0> : tensor<50xf32>
    %square = stablehlo.multiply %x, %x : tensor<50xf32>
    %sum = stablehlo.add %square, %ten : tensor<50xf32>
    return %sum : tensor<50xf32>
  }
}
"""
X = np.linspace(-3, 3, 50, dtype=np.float32)


def tensor_type(array):
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{ELEMENT_TYPES[array.dtype.newbyteorder('=')]}>"


def identity(*arrays):
    """A program that returns its arguments."""
    names, types = [f"%a{i}" for i in range(len(arrays))], [tensor_type(array) for array in arrays]
    parameters = ", ".join(f"{name}: {type}" for name, type in zip(names, types))
    return (
        f"func.func @main({parameters}) -> ({', '.join(types)}) {{\n"
        f"  return {', '.join(names)} : {', '.join(types)}\n}}\n"
    )


class Driver:
    def __init__(self, path, folder):
        self.path, self.folder = path, folder

    def write(self, name, contents):
        """Saves text, bytes or an array, and returns its name."""
        if isinstance(contents, str | bytes):
            (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        else:
            np.save(self.folder / name, contents)
        return name

    def files(self, program, *arrays):
        return [self.write("p.mlir", program), *(self.write(f"in{i}.npy", a) for i, a in enumerate(arrays))]

    def __call__(self, *words, code=0, env=None, **options):
        done = subprocess.run(
            [self.path, *words],
            cwd=self.folder,
            env=os.environ | (env or {}),
            timeout=120,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        )
        assert done.returncode == code, f"{done.stdout}{done.stderr}"
        return done

    def results(self, folder="out"):
        count = len(list((self.folder / folder).iterdir()))
        return [np.load(self.folder / folder / f"{i}.npy") for i in range(count)]

    def run(self, program, *arrays, **options):
        self("run", *self.files(program, *arrays), "-o", "out", **options)
        return self.results()

    def refusal(self, *files, **options):
        """The message of a run that must fail and leave no output."""
        done = self("run", *files, "-o", "out", code=1, **options)
        assert not done.stdout and not list(self.folder.glob("out/*"))
        assert done.stderr.startswith("cxla: ")
        return done.stderr


def counters(stderr):
    return {name: int(value) for name, value in (line.split(": ") for line in stderr.splitlines())}


def children(process):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # It has gone since.
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if int(parent) == process.pid and state != "Z":
                yield int(stat.parent.name)
