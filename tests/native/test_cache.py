"""Whatever happens to the disk cache, results stay right."""

import ast
import marshal
import os
import shutil
import signal
import sys

import llvmlite
import pytest

import fastgcn
from fastgcn.native import cache, code_loader
from fastgcn.scheduler.library import Library
from tests.api.samples import PATIENCE, ROOT, Recurrence, output_of, start_python

LAUNCH = "import sys\nprint(Recurrence().check(engine='jit').compile_seconds > 0, 'numba' in sys.modules)"


def compiles(increment=1):
    """Whether a newly loaded kernel needed compiling. Its result is checked."""
    return Recurrence(increment).check(engine="jit").compile_seconds > 0


@pytest.fixture
def warm_cache(request):
    """A folder with the interpreter and nothing else."""
    Recurrence().check(engine="interpreter")
    library = cache.fetch("library")
    folder = request.getfixturevalue("empty_cache")
    cache.keep("library", library)
    return folder


def test_code_is_compiled_once_and_never_confused(empty_cache):
    assert [compiles(increment) for increment in (1, 2, 1, 2)] == [True, True, False, False]


def test_a_new_process_runs_cached_code_without_numba(warm_cache):
    assert compiles()
    assert output_of(start_python(LAUNCH)) == ("False False\n", "")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:],
        lambda data: bytes(len(data)),
    ],
)
def test_a_corrupt_entry_is_replaced(damage, empty_cache):
    compiles()
    (entry,) = empty_cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_an_entry_under_another_name_is_not_used(empty_cache):
    compiles(1)
    (first,) = empty_cache.iterdir()
    compiles(2)
    (second,) = set(empty_cache.iterdir()) - {first}
    first.replace(second)
    assert compiles(2)


@pytest.mark.parametrize("fatal", [True, False], ids=["a kill in mid-write", "a full disk"])
def test_a_write_that_is_cut_short(fatal, warm_cache):
    """Past the limit on file sizes, the system ends the process, or fails the write."""
    process = start_python(
        "import resource, signal\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if fatal else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))\n{LAUNCH}",
        PYTHONDONTWRITEBYTECODE=1,
    )
    if fatal:
        process.communicate(timeout=PATIENCE)
        assert process.returncode == -signal.SIGXFSZ
    else:
        assert output_of(process) == ("True True\n", "")
    assert [path.stat().st_size for path in warm_cache.iterdir()].count(500) == fatal
    assert [compiles(), compiles()] == [True, False]
    cache.clear()
    assert list(warm_cache.iterdir()) == []


def test_a_folder_that_cannot_be_written(empty_cache):
    """Permissions would not stop root, so a file stands in its way."""
    empty_cache.write_text("a file")
    assert [compiles(), compiles()] == [True, True]
    assert cache.describe().entries == 0


@pytest.mark.parametrize("writable", [True, False])
def test_the_one_time_compile_says_what_it_does(writable, warm_cache, monkeypatch, capsys):
    parts = marshal.loads(cache.fetch("library"))
    monkeypatch.setattr("fastgcn.scheduler.library._compiled_parts", lambda: parts)
    shutil.rmtree(warm_cache)
    if not writable:
        warm_cache.write_text("a file")
    for _ in range(2):
        Library(code_loader.Delays())
    out, err = capsys.readouterr()
    assert (out, err.count("compiling its interpreter")) == ("", 1 if writable else 2)
    assert str(warm_cache) in err
    assert ("set FASTGCN_CACHE_DIR" in err) != writable


@pytest.mark.parametrize("change", ["processor", "features", "llvmlite", "python", "fastgcn"])
def test_another_processor_or_version_sees_no_entry(change, empty_cache, restart, tmp_path):
    package = shutil.copytree(ROOT / "fastgcn", tmp_path / "fastgcn", ignore=shutil.ignore_patterns("*.pyc"))
    cache.keep("source", b"code")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "__file__", str(package / "native" / "cache.py"))
        restart()
        assert cache.fetch("source") == b"code"
        match change:
            case "processor":
                patch.setenv("NUMBA_CPU_NAME", "generic")
            case "features":
                patch.setenv("NUMBA_CPU_FEATURES", "")
            case "llvmlite":
                patch.setattr(llvmlite, "__version__", "99")
            case "python":
                patch.setattr(sys, "version", "4.0")
            case "fastgcn":
                with (package / "codegen" / "lanes.py").open("a") as file:
                    file.write("\n")
        restart()
        assert cache.fetch("source") is None


def _imports_by_module():
    """Those at the top of each of the package's modules."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "fastgcn").rglob("*.py")
    }

    def imported(path):
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.ImportFrom):
                wholes = (f"{statement.module}.{alias.name}" for alias in statement.names)
                yield from (whole if whole in paths else statement.module for whole in wholes)

    return {name: paths.keys() & set(imported(path)) for name, path in paths.items()}


def test_an_entrys_name_depends_on_all_that_native_code_is_made_from():
    imports = _imports_by_module()
    emitters = [
        name for name in imports if imports[name] & {"fastgcn.native.compiler", "fastgcn.native.llvm"}
    ]
    assert {"fastgcn.jit.lowering", "fastgcn.memory.lookup", "fastgcn.tools.checks.routine"} <= set(emitters)
    for emitter in emitters:
        used = [emitter]
        for name in used:
            used += imports[name].difference(used)
        hashed = [f"fastgcn.{folder}" for folder in (*cache._PRODUCERS, "errors")]
        if emitter.startswith("fastgcn.tools."):
            hashed.append(".".join(emitter.split(".")[:3]))
        elif emitter.startswith("fastgcn.hsa."):
            hashed.append("fastgcn.hsa")
        assert [name for name in used if not name.startswith(tuple(hashed))] == [], emitter


def test_the_size_limit_drops_what_was_used_longest_ago(empty_cache, monkeypatch):
    monkeypatch.setenv("FASTGCN_CACHE_LIMIT_MB", "0.1")
    monkeypatch.setattr(cache, "_written_since_trim", None)
    cache.keep("in use", bytes(3000))
    (empty_cache / "notes.txt").write_bytes(bytes(10**6))
    for number in range(100):
        for path in empty_cache.iterdir():  # file times are too coarse to tell these apart
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert cache.fetch("in use")
        cache.keep(str(number), bytes(3000))
        assert cache.describe().bytes <= 0.1 * 2**20
    kept = [number for number in range(100) if cache.fetch(str(number))]
    assert kept == list(range(kept[0], 100))
    assert len(kept) > 25
    assert (empty_cache / "notes.txt").exists()


def test_a_limit_that_is_no_number_is_named(empty_cache, monkeypatch):
    monkeypatch.setenv("FASTGCN_CACHE_LIMIT_MB", "1G")
    with pytest.raises(fastgcn.ArgumentError, match="FASTGCN_CACHE_LIMIT_MB must be a number"):
        compiles()


@pytest.mark.skipif(sys.platform != "linux", reason="XDG is Linux's")
def test_where_the_folder_is(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert not cache.folder().is_relative_to(tmp_path)
    monkeypatch.delenv("FASTGCN_CACHE_DIR")
    assert cache.folder() == tmp_path / "fastgcn"


def test_many_processes_write_read_trim_and_clear_at_once(empty_cache):
    code = """
import random
from fastgcn.native import cache
found = 0
for _ in range(200):
    key = random.randrange(20)
    content = bytes([key]) * (5000 + key)
    cache.keep(str(key), content)
    entry = cache.fetch(str(key))
    assert entry in (None, content)
    found += entry == content
    if random.random() < 0.01:
        cache.clear()
assert found
"""
    for process in [start_python(code, FASTGCN_CACHE_LIMIT_MB=0.05) for _ in range(4)]:
        assert output_of(process) == ("", "")


def test_processes_that_start_together_compile_the_interpreter_once(warm_cache, tmp_path):
    """A stand-in for the compiler takes a second to hand over the real code."""
    (tmp_path / "library.o").write_bytes(cache.fetch("library"))
    cache.clear()
    code = f"""
import marshal
def compiled_parts():
    time.sleep(1)
    return marshal.loads(Path({str(tmp_path / "library.o")!r}).read_bytes())
fastgcn.scheduler.library._compiled_parts = compiled_parts
Recurrence().check()
"""
    said = [output_of(process)[1] for process in [start_python(code) for _ in range(3)]]
    assert "".join(said).count("compiling its interpreter") == 1
