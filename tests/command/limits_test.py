"""A small file cannot ask for unbounded work or memory."""

import re
import resource

import numpy as np
import pytest

T = "tensor<f32>"


def function(name, body, result="%y", type=T):
    return f"func.func @{name}(%x: {T}) -> {type} {{\n{body}\nreturn {result} : {type}\n}}\n"


def call(name, argument="%x", result="%y"):
    return f"{result} = func.call @{name}({argument}) : ({T}) -> {T}\n"


def doubling(levels, last):
    twice = (function(f"f{i}", call(f"f{i + 1}", result="%h") + call(f"f{i + 1}", "%h")) for i in range(levels))
    return function("main", call("f0")) + "".join(twice) + last


def chain(levels):
    links = (function(f"f{i}", call(f"f{i + 1}")) for i in range(levels))
    return function("main", call("f0")) + "".join(links) + function(f"f{levels}", "", "%x")


def nested_branches(levels):
    opening = "".join(f'%y{i} = "stablehlo.case"(%i) ({{\n' for i in range(levels))
    closing = "".join(
        f"stablehlo.return %y{i + 1} : {T}\n}}) : (tensor<i32>) -> {T}\n" for i in reversed(range(levels))
    )
    start = "%i = stablehlo.constant dense<0> : tensor<i32>\n"
    return function("main", f"{start}{opening}%y{levels} = stablehlo.negate %x : {T}\n{closing}", "%y0")


def spread(*dims):
    type = f"tensor<{''.join(f'{size}x' for size in dims)}f32>"
    return function("main", f"%y = stablehlo.broadcast_in_dim %x, dims = [] : ({T}) -> {type}", type=type)


def with_attribute(text):
    return function("main", f"%y = stablehlo.negate %x {{note = {text}}} : {T}")


PAST = {
    "ops": (doubling(60, function("f60", f"%y = stablehlo.negate %x : {T}")), "more than 16777216 ops"),
    "empty calls": (doubling(60, function("f60", "", "%x")), "more than 16777216 ops"),
    "calls": (chain(5000), "more than 200 deep"),
    "recursion": (function("main", call("main")), "recursive"),
    "regions": (nested_branches(5000), "more than 200 deep"),
    "tuples": (function("main", "", type="tuple<" * 100_000 + T + ">" * 100_000), "more than 200 deep"),
    "lists": (function("main", f"%y = stablehlo.constant dense<{'[' * 100_000}> : {T}"), "expected a number"),
    "attributes": (with_attribute("{a = " * 100_000), "more than 200 deep"),
    "rank": (spread(*[1] * 33), "more than 32 dimensions"),
    "size": (spread(2**31, 2**31, 2**31), "too large"),
    "digits": (spread(10**30), "does not fit 64 bits"),
    "memory": (spread(2**20, 2**20), "4 TiB"),
    "address space": (spread(2**14, 2**14), "1 GiB"),
}
WITHIN = {
    "ops": doubling(14, function("f14", f"%y = stablehlo.negate %x : {T}")),
    "calls": chain(190),
    "regions": nested_branches(190),
    "rank": spread(*[1] * 32),
}


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_there_is_a_refusal(command, name):
    program, cause = PAST[name]
    message = command.refusal(*command.files(program, np.float32(2)), preexec_fn=confine)
    assert re.search(cause, message.splitlines()[0]), message[:300]


@pytest.mark.parametrize("name", WITHIN)
def test_within_it_the_program_runs(command, name):
    assert command.run(WITHIN[name], np.float32(2))[0].item() == (-2 if name == "regions" else 2)
