"""What `cmake --install` gives, used from outside the checkout; and the C in the docs, built against it."""

import math
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
BLOCK = re.compile(r"^```c\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
SNIPPETS = [
    pytest.param(code, printed, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, (code, printed) in enumerate(BLOCK.findall(page.read_text()))
]

# Points on two circles, which no line separates.
RINGS = "x,y,ring\n" + "".join(
    f"{radius * math.cos(i)},{radius * math.sin(i)},{ring}\n"
    for i in range(150)
    for radius, ring in [(10, "inner"), (30, "outer")]
)

# Both C and C++. It fails unless native code ran.
PROGRAM = """
#include <cxla/cxla.h>

int main(void) {
  cx_graph *graph = cx_graph_create("outside");
  cx_value pair = cx_full(graph, CX_TUPLE_SHAPE(CX_SHAPE(CX_F32), CX_SHAPE(CX_F32, 2, 3)), 2);
  cx_value x = cx_mul(cx_convert(cx_arange(graph, CX_I32, 3000), CX_F32), cx_at(pair, 0));
  cx_value sum = cx_sum(cx_reshape(x, CX_DIMS(2, -1)), CX_KEEP(1));
  cx_client *client;
  cx_executable *executable;
  cx_tensor *result;
  if (cx_client_create(NULL, &client) || cx_compile(client, graph, CX_VALUES(sum), NULL, &executable) ||
      cx_execute_tensors(executable, NULL, 0, NULL, &result) || cx_tensor_print(result, stdout))
    return 1;
  cx_counters counters;
  counters.size = sizeof counters;
  cx_client_counters(client, &counters);
  return counters.native_calls ? 0 : 2;
}
"""


def output(*words, folder=None, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def prefix(cxla, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", cxla.parent, "--prefix", folder / "first")
    return shutil.move(folder / "first", folder / "moved")


def flags(prefix, package):
    search = str(next(prefix.rglob("pkgconfig")))
    return output("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=search).split()


def check_runs_natively(program, **variables):
    printed = output(program, CXLA_JIT="always", **variables)
    assert [float(word) for word in re.findall(r"[\d.e+]+", printed)] == [
        sum(range(0, 3000, 2)),
        sum(range(3000, 6000, 2)),
    ]


@pytest.mark.parametrize(("compiler", "name", "standard"), [("cc", "main.c", "c11"), ("c++", "main.cpp", "c++17")])
def test_pkg_config(prefix, tmp_path, compiler, name, standard):
    (tmp_path / name).write_text("#include <cxla/nn.h>\n" + PROGRAM)
    output(compiler, f"-std={standard}", *WARNINGS, name, *flags(prefix, "cxla"), folder=tmp_path)
    check_runs_natively(tmp_path / "a.out")


def test_cmake(prefix, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(outside C)", "find_package(cxla 0.1 REQUIRED)"]
    for library in ("cxla", "static", "nn"):
        lines += [f"add_executable({library} main.c)", f"target_link_libraries({library} cxla::{library})"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    output("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", folder=tmp_path)
    output("ninja", folder=tmp_path)
    check_runs_natively(tmp_path / "cxla")
    check_runs_natively(tmp_path / "nn")
    check_runs_natively(tmp_path / "static", CXLA_HELPER=str(prefix / "libexec/cxla/cxla-codegen"))


def test_each_header_stands_alone(prefix):
    headers = sorted((prefix / "include").rglob("*.h"))
    output("cc", "-std=c11", *WARNINGS, "-fsyntax-only", f"-I{prefix}/include", *headers)


def declared(headers):
    return {name for header in headers for name in re.findall(r"^CX_API [^(]*?\b(cx_\w+)\(", header.read_text(), re.M)}


def symbols(library, *options):
    return set(output("nm", "--defined-only", "--extern-only", "--format=just-symbols", *options, library).split())


def test_the_libraries_export_what_the_headers_declare(prefix):
    for library, folder in [("libcxla.so", "include/cxla"), ("libcxla_nn.so", "include/cxla/nn")]:
        assert symbols(next(prefix.rglob(library)), "--dynamic") == declared((prefix / folder).glob("*.h"))
    assert not [name for name in symbols(next(prefix.rglob("libcxla.a"))) if not re.match(r"cx_|.*\.o:$", name)]


def test_no_symbol_comes_or_goes_unnoticed(prefix):
    """A new one is a promise, and gets a line. Taking a line away breaks programs."""
    libraries = ("libcxla.so", "libcxla_nn.so", "libcxla_pjrt.so")
    found = {f"{name} {symbol}" for name in libraries for symbol in symbols(next(prefix.rglob(name)), "--dynamic")}
    assert found == set((ROOT / "tests/frame/symbols.txt").read_text().splitlines())


def test_the_reference_lists_every_function():
    rows = re.findall(r"^\| \[(\w+\.h)\].*\|(.*)\|$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    listed = {(header, "cx_" + name) for header, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert listed == {
        (header.name, name) for header in (ROOT / "include/cxla").glob("*.h") for name in declared([header])
    }


@pytest.mark.parametrize(("code", "printed"), SNIPPETS)
def test_the_c_in_the_docs(prefix, tmp_path, code, printed):
    """Functions are compiled. A program is run too, and prints the text that follows it."""
    (tmp_path / "main.c").write_text(code)
    compiler = ["cc", "-std=c11", "-Wall", "-Werror", "main.c"]
    if "int main(" not in code:
        output(*compiler, "-include", "cxla/nn.h", "-Wno-unused-function", "-c", f"-I{prefix}/include", folder=tmp_path)
        return
    output(*compiler, *flags(prefix, "cxla_nn" if "cxla/nn" in code else "cxla"), "-lm", folder=tmp_path)
    (tmp_path / "data.csv").write_text(RINGS)
    ran = output("./a.out", folder=tmp_path)
    assert not printed or ran == printed
    if "cx_dataset_from_csv" in code:
        assert sorted(set(ran.splitlines())) == ["inner: predicted inner", "outer: predicted outer"]
