"""Runs libFuzzer on each reader, from seeds that it makes. Exits 1 on a finding, which it leaves in build-fuzz."""

import argparse
import gzip
import io
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from run_tests import BUILD, CONFORMANCE, ROOT, without_checks

FOLDER = ROOT / "build-fuzz"
LARGEST_INPUT = 8192
SEAL_BYTES = 32
UNKNOWN_TO_JAXLIB = re.compile(r"\b(chlo|cxla)\.|stablehlo\.(fma|exp2|log2)")  # Ops that it cannot write as bytecode.
# An allocation that is too large must fail as it would on a small machine.
SANITIZERS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def generated(count: int) -> Iterator[str]:
    """Programs of the differential fuzzer, without the function that checks them."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BUILD / "cxla-fuzz"), f"--count={count}", "--no-native", "--save-all", f"--output={folder}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for path in sorted(Path(folder).glob("*.mlir")):
            yield re.sub(r"(?ms)^  func.func public @main.*?^  }\n", "", path.read_text())


def unchecked(pattern: str, step: int) -> Iterator[str]:
    """Conformance files without their checks or comments."""
    for path in sorted(CONFORMANCE.glob(pattern))[::step]:
        yield re.sub(r"(?m)^//.*\n", "", without_checks(path))


def traced() -> Iterator[tuple[str, bytes]]:
    """What JAX makes of some functions, as text and as bytecode."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_num_cpu_devices", 4)
    mesh = jax.make_mesh((2, 2), ("x", "y"), axis_types=(jax.sharding.AxisType.Auto,) * 2)
    split = jax.NamedSharding(mesh, jax.P("x", "y"))
    functions: list[Callable[[jax.Array], object]] = [
        lambda x: jnp.tanh(x @ x.T).sum(0),
        lambda x: (jnp.sort(x), jnp.cumsum(x, 1), x[x.argmax(0)]),
        lambda x: jax.lax.scan(lambda c, row: (c + row, c), x[0], x),
        lambda x: jax.lax.conv(x[None, None], x[None, None, :2, :2], (1, 1), "SAME"),
        jax.shard_map(lambda x: jax.lax.psum(x, "x"), mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P()),
    ]
    jitted = [jax.jit(function, in_shardings=given) for function in functions for given in (None, split)]
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4"), np.float32)
    exports = [jax.export.export(function)(np.zeros((4, 4), np.float32)) for function in jitted]
    for exported in [*exports, jax.export.export(jitted[0])(symbolic)]:
        yield exported.mlir_module(), exported.mlir_module_serialized


def text_seeds() -> Iterator[bytes]:
    programs = [*generated(600), *unchecked("testdata/*.mlir", 4), *unchecked("quantized/*.mlir", 4)]
    yield from (text.encode() for text in programs)
    yield from (text.encode() for text, _ in traced())
    for path in sorted(CONFORMANCE.glob("interpret/*.mlir")):
        for part in path.read_bytes().split(b"// -----")[:3]:
            yield re.sub(rb"(?m)^//.*\n", b"", part)


def bytecode_seeds() -> Iterator[bytes]:
    from jaxlib.mlir.dialects import stablehlo

    yield from (code for _, code in traced())
    for text in [*generated(300), *unchecked("testdata/*.mlir", 6)]:
        if len(text) <= 2 * LARGEST_INPUT and not UNKNOWN_TO_JAXLIB.search(text):
            yield stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version())


def protobuf_seeds() -> Iterator[bytes]:
    from jax._src.compiler import get_compile_options

    for grid in (1, 1), (2, 2), (4, 1):
        ids = np.arange(grid[0] * grid[1]).reshape(grid)
        yield get_compile_options(*grid, ids, {"xla_flag": "on"}).SerializeAsString()


def executable_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in ROOT.glob("tests/**/*.cxla"))
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "saved.cxla")
        for index, text in enumerate(generated(200)):
            # Native code makes most files too large, so few get any.
            environment = os.environ | ({"CXLA_HELPER": "none"} if index % 8 else {})
            command = [str(BUILD / "cxla"), "compile", "-", "-o", str(saved)]
            subprocess.run(command, input=text.encode(), env=environment, capture_output=True, check=True)
            yield saved.read_bytes()[SEAL_BYTES:]


def npy_seeds() -> Iterator[bytes]:
    for index, dtype in enumerate(["<f4", ">f8", "|b1", "<c8", "<i2", ">u8", "<f2"]):
        file = io.BytesIO()
        array = np.arange(6).reshape(2, 3).astype(dtype, order="F" if index % 2 else "C")
        np.lib.format.write_array(file, array, (1 + index % 3, 0))
        yield file.getvalue()


def safetensors(arrays: dict[str, np.ndarray]) -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "np"}}
    data = b""
    for name, array in arrays.items():
        dtype, offsets = f"{array.dtype.kind.upper()}{8 * array.itemsize}", [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors_seeds() -> Iterator[bytes]:
    yield safetensors({"a": np.ones((2, 3), "f4"), "b": np.arange(3), "c": np.ones((0, 2), "u1")})


def checkpoint_seeds() -> Iterator[bytes]:
    """For the model and the table of `try_checkpoint`."""
    checksum = zlib.crc32(struct.pack("<2f2i", 1, 2, 0, 1))
    numbers = {"cxla_checkpoint_version": 1, "step": 1, "seed": 0, "batch_size": 128, "examples": 2}
    arrays = {name: np.array(n) for name, n in (numbers | {"data_checksum": checksum, "optimizer/kind": 1}).items()}
    arrays["optimizer/count"] = np.array(1, "i4")
    for prefix in "model", "optimizer/first", "optimizer/second":
        arrays |= {f"{prefix}/line/kernel": np.ones((1, 10), "f4"), f"{prefix}/line/bias": np.ones(10, "f4")}
    yield safetensors(arrays)
    for save in np.savez, np.savez_compressed:
        file = io.BytesIO()
        save(file, allow_pickle=False, **arrays)
        yield file.getvalue()


def idx_seeds() -> Iterator[bytes]:
    images, labels = struct.pack(">4I", 0x803, 2, 2, 2) + bytes(range(8)), struct.pack(">2I2B", 0x801, 2, 3, 9)
    yield bytes([len(labels)]) + images + labels
    yield bytes([len(gzip.compress(labels))]) + gzip.compress(images) + gzip.compress(labels)


def csv_seeds() -> Iterator[bytes]:
    yield b"a,b,c\n1,2.5,x\n-3,4e2,y\n"
    yield b'\xef\xbb\xbf"a";"b ""c"""\r\n1,5;"x\ny"\r\n2,5;z\r\n'
    yield "sep=\t\n1\t2\t0\n3\t4\t1".encode("utf-16")


SEEDS = {
    "text": text_seeds,
    "bytecode": bytecode_seeds,
    "protobuf": protobuf_seeds,
    "npy": npy_seeds,
    "safetensors": safetensors_seeds,
    "executable": executable_seeds,
    "checkpoint": checkpoint_seeds,
    "idx": idx_seeds,
    "csv": csv_seeds,
}


def sow(name: str) -> None:
    corpus = FOLDER / "corpus" / name
    if corpus.exists():
        return
    seeds = [seed for seed in SEEDS[name]() if len(seed) <= LARGEST_INPUT]
    corpus.mkdir(parents=True)
    for index, seed in enumerate(seeds):
        (corpus / f"seed{index}").write_bytes(seed)


def survives(name: str, seconds: int) -> bool:
    flags = [f"-max_total_time={seconds}", f"-max_len={LARGEST_INPUT}", "-timeout=20", "-malloc_limit_mb=1000000000"]
    flags += ["-rss_limit_mb=4096", "-print_final_stats=1", f"-artifact_prefix={FOLDER}/{name}-"]
    command = [str(FOLDER / "cxla-fuzz-parsers"), f"--{name}", *flags, str(FOLDER / "corpus" / name)]
    with tempfile.TemporaryDirectory() as scratch, (FOLDER / f"{name}.log").open("w") as log:
        code = subprocess.run(command, cwd=scratch, env=os.environ | SANITIZERS, stderr=log).returncode
    printed = (FOLDER / f"{name}.log").read_text(errors="replace")
    inputs = re.findall(r"number_of_executed_units: (\d+)", printed) or ["?"]
    print(f"{name}: {inputs[0]} inputs, {f'a finding in {log.name}' if code else 'no finding'}", flush=True)
    return not code


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all: {' '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    names = options.targets or list(SEEDS)
    if unknown := set(names) - set(SEEDS):
        parser.error(f"no target is named {', '.join(unknown)}")
    for name in names:
        sow(name)
    with ThreadPoolExecutor(options.jobs) as pool:
        return int(not all(list(pool.map(lambda name: survives(name, options.seconds), names))))


if __name__ == "__main__":
    sys.exit(main())
