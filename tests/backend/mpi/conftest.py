"""mpirun on loopback, and in a network namespace of its own where the system allows one."""

import os
import subprocess

import pytest

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca odls_base_sigkill_timeout 0"
LOOPBACK = "--mca oob_tcp_if_include lo --mca btl_tcp_if_include lo"

# The second host is a namespace with another name, at the far end of a virtual cable. mpirun enters it as if by ssh.
TWO_HOSTS = """
set -e
folder=$1; shift
mkfifo "$folder/ready"
unshare --net --uts sh -c 'hostname far; echo > "$0"; exec sleep 600' "$folder/ready" &
far=$!
trap 'kill $far' EXIT
read -r _ < "$folder/ready"
ip link set lo up
ip link add near type veth peer name far netns $far
ip address add 10.99.0.1/24 dev near
ip link set near up
nsenter -t $far -n sh -c 'ip link set lo up; ip address add 10.99.0.2/24 dev far; ip link set far up'
printf '#!/bin/sh\\nshift\\nexec nsenter -t %s -n -u sh -c "$*"\\n' $far > "$folder/agent"
chmod +x "$folder/agent"
"$@"
echo "bytes over the cable: $(awk '$1 == "near:" {print $2}' /proc/net/dev)" >&2
"""


@pytest.fixture(scope="session")
def has_namespaces():
    return not subprocess.run(["unshare", "-rn", "ip", "link", "set", "lo", "up"], capture_output=True).returncode


@pytest.fixture(scope="session")
def job_command(has_namespaces):
    def command(*words, transport="vader"):
        apart = ["unshare", "-rn", "sh", "-c", 'ip link set lo up; exec "$@"', "sh"] if has_namespaces else []
        return [*apart, *f"{MPIRUN} {LOOPBACK} --mca btl self,{transport}".split(), *map(str, words)]

    return command


def finish(command, **options):
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, **options)


@pytest.fixture(scope="session")
def mpirun(job_command):
    return lambda *words, transport="vader", **options: finish(job_command(*words, transport=transport), **options)


@pytest.fixture
def on_two_hosts(has_namespaces, tmp_path):
    """Runs one process on each. Gives what they print, and how many bytes the second sent to the first."""
    if not has_namespaces:
        pytest.skip("this system allows no network namespace")

    def run(*words):
        hosts = f"--mca plm_rsh_agent {tmp_path}/agent --mca btl self,tcp --host 10.99.0.1,10.99.0.2 -n 2"
        command = ["unshare", "-rn", "sh", "-c", TWO_HOSTS, "sh", tmp_path, *f"{MPIRUN} {hosts}".split(), *words]
        done = finish(command, env=os.environ | {"CXLA_THREADS": "1"})
        assert done.returncode == 0, done.stderr
        return done.stdout, int(done.stderr.split()[-1])

    return run
