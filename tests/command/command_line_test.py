"""Help, the version, devices, ops, and exit code 2."""

import re
import subprocess

import pytest
from driver import SQUARE_PLUS_TEN, X

COMMANDS = ["run", "bench", "compile", "check", "inspect", "devices", "doctor", "ops", "plot"]


def test_version_is_the_projects(command, root):
    version = re.search(r"project\(cxla VERSION (\S+)", (root / "CMakeLists.txt").read_text())[1]
    assert command("--version").stdout == f"cxla {version}\n"


@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_help_lists_the_commands(command, word):
    assert re.findall(r"^  ([a-z]+)  ", command(word).stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_its_options_are_in_the_manual(command, root, name):
    text = command(name, "--help").stdout
    assert text.startswith(f"Usage: cxla {name} ") and text == command("help", name).stdout
    manual = (root / "docs/command.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "no command given"),
        ("walk", "unknown command 'walk'"),
        ("run", "run needs PROGRAM"),
        ("check", "check needs FILE"),
        ("run p.mlir --fast", "unknown option --fast"),
        ("run p.mlir -o", "--output needs a value"),
        ("run p.mlir --output=", "--output needs a value"),
        ("run p.mlir --json", "run does not take --json"),
        ("bench p.mlir --json=yes", "--json takes no value"),
        ("bench p.mlir --warm-up soon", "--warm-up cannot be 'soon'"),
        ("bench p.mlir --warm-up -1", "--warm-up cannot be '-1'"),
        ("bench p.mlir --warm-up nan", "--warm-up cannot be 'nan'"),
        ("inspect p.mlir --stage last", "--stage cannot be 'last'"),
        ("devices cpu", "unexpected argument 'cpu'"),
    ],
)
def test_a_wrong_command_line_exits_2(command, words, complaint):
    done = command(*words.split(), code=2)
    assert complaint in done.stderr and "--help" in done.stderr and not done.stdout


def test_options_stand_anywhere_until_two_dashes(command):
    command("--device=cpu", "run", "-o", "out", "--", command.write("-p", SQUARE_PLUS_TEN), command.write("x.npy", X))
    assert (command.results()[0] == X * X + 10).all()


def test_the_page_of_ops_is_up_to_date(command, root):
    assert command("ops").stdout == (root / "docs/ops.md").read_text(), "run: build/cxla ops > docs/ops.md"


def test_devices_shows_what_the_variables_chose(command):
    done = command("devices", "--device", "cpu", env={"CXLA_THREADS": "3", "CXLA_ISA": "portable"})
    assert done.stdout == "cpu:0  portable, 3 threads\n"


def test_the_option_wins_over_the_variable(command):
    assert "abacus" in command("devices", env={"CXLA_DEVICE": "abacus"}, code=1).stderr
    assert "abacus" in command("devices", "--device", "abacus", code=1).stderr
    assert command("devices", "--device", "cpu", env={"CXLA_DEVICE": "abacus"}).stdout.startswith("cpu:0")


@pytest.mark.parametrize("variable", ["CXLA_JIT", "CXLA_MERGE", "CXLA_THREADS", "CXLA_ISA"])
def test_a_wrong_variable_is_named(command, variable):
    message = command("devices", "--device", "cpu", env={variable: "plenty"}, code=1).stderr
    assert variable in message and "plenty" in message


def test_the_manual_and_the_completion_have_every_command_and_option(command, root):
    def completions(*words):
        script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cxla; echo "${COMPREPLY[@]}"'
        line = ["bash", "-c", script, root / "tools/cxla/completion.bash", command.path, *words]
        return subprocess.check_output(line, text=True).split()

    manual = (root / "tools/cxla/cxla.1").read_text().replace("\\-", "-")
    assert completions("") == COMMANDS
    assert completions("--v") == ["--version"] and completions("run", "--device", "c") == ["cpu", "cuda"]
    for name in completions(""):
        options = re.findall(r"^ .... (--[\w-]+)", command(name, "--help").stdout, re.MULTILINE)
        assert completions(name, "--") == options and "--help" in options
        assert all(f"\\fB{word}\\fR" in manual for word in [name, *options])
