"""The README's code blocks run, in order, in one folder, and the examples give what they say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

# These would start this test again, or take minutes.
NOT_RUN = re.compile(r"^make (test|bench)\b.*", re.MULTILINE)

# `pip install .` would otherwise repeat the minutes that the main build has spent on fast loops.
QUICK_INSTALL = {
    "SKBUILD_CMAKE_BUILD_TYPE": "Debug",
    "CMAKE_ARGS": "-DCXLA_AVX2=OFF -DCXLA_AVX512=OFF -DCMAKE_C_FLAGS_DEBUG=-O0",
    "PIP_COMPILE": "0",
}

USE_THE_PACKAGE = """
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

import cxla


@jax.jit
def call_back(x):
    jax.debug.print("{}", x)
    return io_callback(np.negative, x, jax.pure_callback(np.square, x, x))


x = jnp.from_dlpack(np.arange(3, dtype=np.int32))
result = np.from_dlpack(call_back(x))
jax.effects_barrier()
print(x.device.platform, result, cxla.library_path().is_relative_to(sys.prefix))

wave, y = jax.jit(lambda v: jnp.sin(v) * v + 1), jnp.ones(1 << 20)
while not (cxla.counters()["native_calls"] or cxla.counters()["helper_failures"]):
    wave(y).block_until_ready()
print(cxla.counters()["helper_failures"])
"""


def test_the_quick_starts_run(root, cxla, tmp_path):
    for entry in set(root.iterdir()) - {root / "venv", root / "runs"}:
        (tmp_path / entry.name).symlink_to(cxla.parent if entry.name == "build" else entry)
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (root / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python"}
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment |= QUICK_INSTALL
    for language, code in blocks:
        words = ["sh", "-ec", NOT_RUN.sub("", code)] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
    check_the_installed_package(tmp_path / "venv")


def check_the_installed_package(venv):
    def output(program, *words):
        command, environment = [venv / "bin" / program, *words], {"JAX_PLATFORMS": "cxla"}
        done = subprocess.run(command, cwd=venv, env=environment, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert output("python", "-c", USE_THE_PACKAGE).splitlines() == ["[0 1 2]", "cxla [ 0 -1 -4] True", "0"]
    assert re.search("cpu:0.*(portable|neon)", output("cxla", "devices"))


def test_the_demo_finds_the_least_squares_fit(root, cxla, tmp_path):
    subprocess.run([cxla, "run", root / "examples/square_wave.mlir", "-o", tmp_path], check=True)
    sines = np.sin(np.outer((np.arange(4096) + 0.5) * 2 * np.pi / 4096, np.arange(1, 16, 2)))
    weights, (residual,), *_ = np.linalg.lstsq(sines, np.sign(sines[:, 0]))
    np.testing.assert_allclose(np.load(tmp_path / "0.npy"), weights, atol=1e-5)
    np.testing.assert_allclose(np.load(tmp_path / "1.npy"), residual / 4096, atol=1e-5)


def test_the_table_of_docs_is_complete(root):
    linked = set(re.findall(r"\]\((docs/\S+?\.md)", (root / "README.md").read_text()))
    assert linked == {f"docs/{page.name}" for page in (root / "docs").glob("*.md")}


def test_troubleshooting_quotes_real_messages(root):
    tops = ["src", "tools", "include", "python", "cmake", "scripts"]
    files = [file for top in tops for file in (root / top).rglob("*") if file.is_file()]
    sources = re.sub(r'"\s+"', "", "".join(file.read_text(errors="ignore") for file in files))
    for row in re.findall(r"^\| (`.*?) \|", (root / "docs/troubleshooting.md").read_text(), re.MULTILINE):
        assert [quote for quote in re.findall(r"`(.*?)`", row) if quote not in sources] == []
