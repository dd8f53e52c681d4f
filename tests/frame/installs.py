"""Each way to install cxla, into a clean folder outside the checkout: make test-installs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

CONDA = shutil.which("micromamba") or shutil.which("conda")
NOT_IN_MANYLINUX = re.compile(r"=> (\S+/lib(?:sleef|xxhash|LLVM|z3|openblas|lapack|blas)\S*)")

USE_JAX = """
import json

import jax
import jax.numpy as jnp

import cxla

wave, x = jax.jit(lambda v: jnp.sin(v) * v + 1), jnp.ones(1 << 20)
while not (cxla.counters()["native_calls"] or cxla.counters()["helper_failures"]):
    wave(x).block_until_ready()
eigenvalues = jnp.linalg.eigvalsh(jnp.array([[2.0, 1.0], [1.0, 2.0]]))
print(json.dumps([x.device.platform, cxla.counters()["helper_failures"], [wave(x)[7].item(), *eigenvalues.tolist()]]))
"""


def output(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def without_our_libraries():
    """The words that run a command as on a machine that lacks the libraries which cxla was built with."""
    files = {os.path.realpath(path) for path in NOT_IN_MANYLINUX.findall(output("/sbin/ldconfig", "-p"))}
    hiding = "".join(f"mount --bind /dev/null {file}; " for file in files)
    return ["unshare", "-rm", "sh", "-ec", hiding + 'exec "$@"', "sh"]


def check_command(command, root, cxla, launcher=()):
    """It has the loops of the checkout's own build, and reaches native code."""
    program, clean = root / "examples/square_wave.mlir", {"cwd": "/", "env": {"PATH": os.defpath}}
    assert output(*launcher, command, "devices", **clean) == output(cxla, "devices", **clean)
    assert output(*launcher, command, "run", program, **clean) == output(cxla, "run", program, **clean)
    clean["env"]["CXLA_JIT"] = "always"
    ours, built = (json.loads(output(*c, "bench", program, "--json", **clean)) for c in ([*launcher, command], [cxla]))
    assert ours["counters"]["native_calls"] and not ours["counters"]["helper_failures"]
    print(f"\nsteady: {ours['steady_s'] * 1e3:.3f} ms, and {built['steady_s'] * 1e3:.3f} ms from the checkout")


def install_and_check(prefix, source, root, cxla, launcher=()):
    output(prefix / "bin/python", "-m", "pip", "install", "--no-cache-dir", source, cwd=prefix)
    environment = {"JAX_PLATFORMS": "cxla", "PATH": os.defpath}
    printed = output(*launcher, prefix / "bin/python", "-c", USE_JAX, cwd=prefix, env=environment, timeout=300)
    platform, failures, numbers = json.loads(printed)
    assert (platform, failures) == ("cxla", 0)
    np.testing.assert_allclose(numbers, [np.sin(1) + 1, 1, 3], rtol=1e-6)
    check_command(prefix / "bin/cxla", root, cxla, launcher)


@pytest.fixture
def venv(tmp_path):
    output(sys.executable, "-m", "venv", tmp_path)
    return tmp_path


@pytest.fixture
def wheel(root):
    return only(root / "build/dist", "*.whl")


def test_the_wheel_passes_auditwheel(root, wheel):
    verdict = " ".join(output(root / "build/venv-wheel/bin/auditwheel", "show", wheel).split())
    assert 'is consistent with the following platform tag: "manylinux' in verdict


def test_the_wheel_needs_nothing_from_the_system(venv, wheel, root, cxla):
    install_and_check(venv, wheel, root, cxla, without_our_libraries())


@pytest.mark.skipif(not CONDA, reason="there is no micromamba or conda")
def test_the_wheel_in_a_conda_environment(tmp_path, wheel, root, cxla):
    output(CONDA, "create", "-y", "-p", tmp_path / "env", "-c", "conda-forge", "python=3.11", "pip", "scipy")
    install_and_check(tmp_path / "env", wheel, root, cxla, without_our_libraries())


def test_the_sdist(venv, root, cxla):
    install_and_check(venv, only(root / "build/dist", "*.tar.gz"), root, cxla)


def test_a_git_url(venv, root, cxla):
    install_and_check(venv, f"git+{root.as_uri()}", root, cxla)


@pytest.mark.parametrize(("pattern", "unpack"), [("cxla-*.tar.gz", ["tar", "-xf"]), ("cxla_*.deb", ["dpkg", "-x"])])
def test_a_package(pattern, unpack, tmp_path, root, cxla):
    output(*unpack, only(root / "build", pattern), *["."] * (unpack[0] == "dpkg"), cwd=tmp_path)
    prefix = only(tmp_path, "*")
    check_command(prefix / "bin/cxla", root, cxla)
    library = only(prefix, "lib/**/libcxla.so").parent
    flags = [f"-I{prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lcxla"]
    output("cc", root / "examples/square.c", *flags, "-o", tmp_path / "square")
    assert "2510" in output(tmp_path / "square")


def test_the_debian_package_depends_on_each_library_that_it_links(tmp_path, root):
    package = only(root / "build", "cxla_*.deb")
    output("dpkg", "-x", package, tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", output("readelf", "-d", *files)))
    depends = [entry.split()[0] for entry in output("dpkg", "-f", package, "Depends").split(",")]
    provided = {path.name for path in [*files, *map(Path, output("dpkg", "-L", *depends).splitlines())]}
    assert needed and not needed - provided


def test_the_smallest_build(tmp_path, root):
    off = [f"-DCXLA_{part}=OFF" for part in ("CODEGEN", "NN", "PLOT", "OPENCL", "MPI", "AVX2", "AVX512")]
    output("cmake", "-S", root, "-B", tmp_path, "-G", "Ninja", *off)
    output("cmake", "--build", tmp_path, "--target", "cxla", "cxla_shared")
    output(tmp_path / "cxla", "run", root / "examples/square_wave.mlir")
    for file in tmp_path / "cxla", tmp_path / "libcxla.so":
        needed = dict(re.findall(r"lib(\S+?)\.so\S* => (\S+)", output("ldd", file)))
        assert set(needed) == {"c", "m", "sleef", "xxhash"}
        sizes = [Path(path).stat().st_size for path in (file, needed["sleef"], needed["xxhash"])]
        print(f"\n{file.name}, SLEEF and xxHash: {sizes} bytes")
        assert sum(sizes) <= 5e6
