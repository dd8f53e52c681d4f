"""The command and the examples on real plugins, against NumPy and exact arithmetic."""

import re

import numpy as np
import pytest


def numbers(printed):
    return np.array(re.findall(r"-?\d+\.\d*(?:e[-+]\d+)?", printed), float)


def test_a_sample_of_testdata(conforming):
    passed, total = conforming(101)
    assert passed == total


def test_square(on_device):
    expected = (np.arange(1, 51) ** 2 + 10).reshape(10, 5).T
    np.testing.assert_array_equal(numbers(on_device("examples/square")), expected.ravel())


def test_the_lazy_loops_match_plain_c(on_device):
    printed = on_device("examples/tight_loop", 1000, 2)
    assert "as one while: difference 0\n" in printed and printed.endswith("\nmax difference 0\n")
    assert float(re.search(r"within (\S+) of plain C", printed)[1]) < 1e-12


def test_training_learns_xor(on_device):
    answers = re.findall(r"xor \d = (\S+)", on_device("examples/xor", "--epochs", 300))
    np.testing.assert_allclose(np.array(answers, float), [0, 1, 1, 0], atol=0.05)


def run(on_device, folder, body, arguments, results):
    """`body` has the arguments as %a0, %a1 and so on, and gives %r0, %r1 and so on, of the types of `results`."""

    def spell(array):
        element = {"b": "i1", "f": "f{}", "i": "i{}", "u": "ui{}"}[array.dtype.kind].format(8 * array.itemsize)
        return f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"

    parameters = ", ".join(f"%a{i}: {spell(array)}" for i, array in enumerate(arguments))
    names, types = ", ".join(f"%r{i}" for i in range(len(results))), ", ".join(map(spell, results))
    (folder / "p.mlir").write_text(
        f"func.func @main({parameters}) -> ({types}) {{\n{body}\nreturn {names} : {types} }}"
    )
    for i, array in enumerate(arguments):
        np.save(folder / f"a{i}.npy", array)
    on_device("cxla", "run", folder / "p.mlir", *(folder / f"a{i}.npy" for i in range(len(arguments))), "-o", folder)
    return [np.load(folder / f"{i}.npy") for i in range(len(results))]


def test_ops_that_an_older_plugin_lacks(on_device, tmp_path):
    x, sizes = np.array([[0.25, 1], [3, 7.5], [10, 0.1]], np.float32), np.array([1, 2], np.int32)
    groups = np.arange(8, dtype=np.float32).reshape(2, 2, 2)
    body = """
      %r0 = stablehlo.exp2 %a0 : tensor<3x2xf32>
      %r1 = stablehlo.log2 %a0 : tensor<3x2xf32>
      %r2 = stablehlo.fma %a0, %a0, %r0 : tensor<3x2xf32>
      %r3 = "stablehlo.unary_einsum"(%a0) {einsum_config = "ab->b"} : (tensor<3x2xf32>) -> tensor<2xf32>
      %r4 = "chlo.ragged_dot"(%a0, %a1, %a2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
          lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0],
          rhs_group_dimensions = [0]>} : (tensor<3x2xf32>, tensor<2x2x2xf32>, tensor<2xi32>) -> tensor<3x2xf32>"""
    expected = [2**x, np.log2(x), x * x + 2**x, x.sum(0), np.concatenate([x[:1] @ groups[0], x[1:] @ groups[1]])]
    for found, wanted in zip(run(on_device, tmp_path, body, [x, groups, sizes], expected), expected):
        np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_the_high_half_of_a_product(on_device, tmp_path):
    arguments, expected, body = [], [], ""
    for i, (dtype, name) in enumerate([(np.int16, "i16"), (np.uint32, "ui32"), (np.int64, "i64"), (np.uint64, "ui64")]):
        limits = np.iinfo(dtype)
        x, y = np.random.default_rng(i).integers(limits.min, limits.max, (2, 40), dtype, endpoint=True)
        x[:3], y[:3] = [limits.min, limits.max, limits.min], [limits.min, limits.max, limits.max]
        arguments += [x, y]
        expected.append(np.array([int(a) * int(b) >> limits.bits for a, b in zip(x, y)], dtype))
        kind = f"tensor<40x{name}>"
        body += f'%r{i} = "chlo.mulhi"(%a{2 * i}, %a{2 * i + 1}) : ({kind}, {kind}) -> {kind}\n'
    np.testing.assert_equal(run(on_device, tmp_path, body, arguments, expected), expected)


def test_what_openxla_gets_wrong_unless_it_is_told(on_device, tmp_path):
    x, bits = np.array([np.nan, 1], np.float32), np.array([1, 0, 1, 1, 0, 0, 0, 0], bool)
    body = """
      %0 = stablehlo.reverse %a0, dims = [0] : tensor<2xf32>
      %r0 = stablehlo.maximum %a0, %0 : tensor<2xf32>
      %less = stablehlo.constant dense<-3> : tensor<i32>
      %more = stablehlo.constant dense<2> : tensor<i32>
      %r1 = stablehlo.compare LT, %less, %more : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %r2 = stablehlo.compare GT, %less, %more : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %r3 = stablehlo.bitcast_convert %a1 : (tensor<8xi1>) -> tensor<ui8>"""
    expected = [np.full(2, np.nan, np.float32), np.array(True), np.array(False), np.array(0b1101, np.uint8)]
    np.testing.assert_equal(run(on_device, tmp_path, body, [x, bits], expected), expected)


def test_data_parallel_training_agrees_with_the_cpu(on_device, device):
    def loss(**variables):
        words = ["--data", "fashion", "--limit", 256, "--epochs", 1, "--data-parallel"]
        return float(re.search(r"test_loss (\S+)", on_device("examples/mnist", *words, **variables))[1])

    two = {"CXLA_PLUGIN_OPTIONS": "cpu_device_count=2"} if "xla_cpu" in device else {"CXLA_CPU_DEVICES": "2"}
    assert loss(**two) == pytest.approx(loss(CXLA_DEVICE="cpu"), rel=1e-3)
