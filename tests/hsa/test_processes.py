"""The program runs as it would by itself, and neither side outlives the other."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from fastgcn.cli import main
from tests.hsa.running import SECONDS, command_line, environment, run

# It finds the library by its short name, as OpenMP does.
OPENS_A_SESSION = (
    "import ctypes, os, signal, time\nassert ctypes.CDLL('libhsa-runtime64.so').hsa_init() == 0\n"
)
SAYS_WHO_IT_IS = "print(os.getpid(), os.environ['FASTGCN_SOCKET'], flush=True)\n"
WAITS = OPENS_A_SESSION + SAYS_WHO_IT_IS + "time.sleep(600)"


def members_of(session):
    """The pids of its living processes, each with its parent's."""
    members = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent, _, its_session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            members[int(path.parent.name)] = int(parent)
    return members


@contextmanager
def started(script, folder, shell=""):
    """Gives fastgcn's process, the program's pid and the socket's name. Afterwards nothing may be left."""
    command = command_line(*(["sh", "-c", shell] if shell else []), sys.executable, "-S", "-c", script)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=environment(TMPDIR=str(folder)), start_new_session=True, **pipes
    ) as top:
        try:
            pid, name = top.stdout.readline().split()
            yield top, int(pid), name
            deadline = time.monotonic() + 20
            while members_of(top.pid) and time.monotonic() < deadline:
                time.sleep(0.02)
            assert (members_of(top.pid), os.listdir(folder)) == ({}, [])
        finally:
            for pid in members_of(top.pid):
                os.kill(pid, signal.SIGKILL)


def test_input_arguments_and_status_pass_through():
    done = run("sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--json", "a b", input="typed\n")
    assert (done.returncode, done.stdout, done.stderr.count("fastgcn: no")) == (7, "typed\n--json a b\n", 0)


@pytest.mark.parametrize(("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT)])
def test_a_signal_arrives_once_and_the_gpu_outlasts_it(kill, number, tmp_path):
    script = OPENS_A_SESSION + f"signal.pthread_sigmask(signal.SIG_BLOCK, [{number}])\n" + SAYS_WHO_IT_IS
    script += f"signal.sigwait([{number}])\nassert not signal.sigtimedwait([{number}], 0.3)\n"
    script += "frequency = ctypes.c_uint64()\n"
    script += "ctypes.CDLL('libhsa-runtime64.so').hsa_system_get_info(3, ctypes.byref(frequency))\n"
    with started(script + "os._exit(5 if frequency else 6)", tmp_path) as (top, _, _):
        kill(top.pid, number)
        assert top.wait(SECONDS) == 5, top.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_for_fastgcn_ends_all(number, tmp_path):
    with started(WAITS, tmp_path, shell='"$0" "$@"; true') as (top, _, _):  # so the client is a grandchild
        top.send_signal(number)
        assert top.wait(SECONDS) == -number


def test_killing_the_program_ends_fastgcn(tmp_path):
    with started(WAITS, tmp_path) as (top, program, _):
        os.kill(program, signal.SIGKILL)
        assert top.wait(SECONDS) == -signal.SIGKILL


def test_killing_its_session_ends_the_program(tmp_path):
    with started(WAITS, tmp_path) as (top, _, _):
        members = members_of(top.pid)
        (server,) = (pid for pid in set(members.values()) - {top.pid} if members.get(pid) == top.pid)
        (session,) = (pid for pid, parent in members.items() if parent == server)
        os.kill(session, signal.SIGKILL)
        assert top.wait(SECONDS) == -signal.SIGKILL
        assert "the emulator has ended" in top.stderr.read()


def test_a_forked_child_gets_a_session_of_its_own():
    script = OPENS_A_SESSION + "hsa, word = ctypes.CDLL('libhsa-runtime64.so'), ctypes.c_uint64()\n"
    script += "ask = lambda: hex(hsa.hsa_system_get_info(3, ctypes.byref(word)))\n"
    script += "if os.fork(): os.wait()\nelse: print(ask(), hsa.hsa_init(), end=' ')\nprint(ask())"
    assert run(sys.executable, "-S", "-c", script).stdout == "0x100b 0 0x0\n0x0\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_another_user_is_turned_away(tmp_path):
    with (
        started(WAITS, tmp_path) as (top, _, name),
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line,
    ):
        os.seteuid(65534)
        try:
            line.connect(f"\0{name}")
        finally:
            os.seteuid(0)
        line.settimeout(20)
        assert line.recv(1) == b""
        top.terminate()


def test_a_cache_that_cannot_be_preloaded_from_still_serves(tmp_path):
    (tmp_path / "a cache").symlink_to(os.environ["FASTGCN_CACHE_DIR"])
    variables = {"FASTGCN_CACHE_DIR": str(tmp_path / "a cache"), "TMPDIR": str(tmp_path)}
    assert run(sys.executable, "-S", "-c", OPENS_A_SESSION, variables=variables).returncode == 0
    assert os.listdir(tmp_path) == ["a cache"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--device tahiti true", "it needs gfx8 or later"),
        ("--device gfx1030 true", "unknown device"),
        ("--gpus 0 true", "--gpus must be from 1 to 16"),
        ("--check nothing true", "there is no check"),
        ("--timeout -1 true", "timeout must be"),
        ("./no-such-program", "cannot run ./no-such-program: No such file"),
    ],
)
def test_bad_input_is_named(words, complaint, capsys):
    assert main(["exec", *words.split()]) == 2
    assert complaint in capsys.readouterr().err
