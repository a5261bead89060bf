"""The C library and the tables behind it, against ROCR's own headers."""

import ctypes
import importlib.util
import re
import subprocess
from pathlib import Path

import pytest

from fastgcn.device.agent import Agent
from fastgcn.hsa import abi, attributes, building
from fastgcn.hsa.header import records_in
from fastgcn.hsa.topology import Topology, isa_name
from tests import external
from tests.hsa.running import PROGRAMS, ROOT, run

HEADERS = (
    "hsa.h",
    "hsa_ext_amd.h",
    "hsa_ext_image.h",
    "hsa_ven_amd_loader.h",
    "amd_hsa_queue.h",
    "amd_hsa_signal.h",
)
STRICT = ["-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module")
def headers():
    return "".join((external.hsa_headers() / name).read_text(errors="replace") for name in HEADERS)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    building.build(folder := tmp_path_factory.mktemp("library"), building.c_compiler(), STRICT)
    return folder / building.LIBRARY_NAMES[0]


def every_attribute():
    machine = Topology("gfx90a", [Agent("gfx90a")], None)
    cpu, gpu = machine.nodes
    yield from attributes.of_system()
    yield from attributes.of_isa(gpu)
    yield from attributes.of_wavefront()
    yield from attributes.of_images(True)
    yield from attributes.of_cache(1)
    yield from attributes.of_access(cpu, gpu.pools[0])
    for node in cpu, gpu:
        yield from attributes.of_agent(node, cpu)
        yield from attributes.of_region(node.pools[0])
        yield from attributes.of_pool(node.pools[0])


def test_numbers_and_layouts_are_those_of_the_headers(headers, compiler):
    """Older headers lack some names."""
    known, numbers = set(re.findall(r"\w+", headers)), {name: number for name, number, _ in every_attribute()}
    numbers |= {
        prefix + each.name: each.value for members, prefix in abi.PREFIXES.items() for each in members
    }
    claims = [f"{name} == {number}" for name, number in numbers.items() if name in known]
    assert len(claims) > 0.85 * len(numbers)
    for record in records_in(abi):
        name, fields = record.rocr_name, [field for field, _ in record._fields_ if field[0] != "_"]
        if name in known and known.issuperset(fields):
            claims += [f"offsetof({name}, {field}) == {getattr(record, field).offset}" for field in fields]
            claims += [f"sizeof((({name} *)0)->{field}) == {getattr(record, field).size}" for field in fields]
            claims += [f"sizeof({name}) <= {ctypes.sizeof(record)}"]
    source = [f"#include <{name}>" for name in HEADERS] + [
        f'_Static_assert({each}, "{each}");' for each in claims
    ]
    command = [*compiler, "-xc", "-c", "-o", "/dev/null", "-w", f"-I{external.hsa_headers()}", "-"]
    done = subprocess.run(command, input="\n".join(source), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_attribute_has_the_size_that_the_headers_state(headers):
    sizes = {"bool": 1, "uint8_t": 1, "uint16_t": 2, "uint32_t": 4, "uint64_t": 8, "size_t": 8, "char": 1}
    stated = {}
    for comment, name in re.findall(r"/\*\*((?:(?!\*/).)*)\*/\s*(HSA_\w+) =", headers, re.DOTALL):
        text = " ".join(comment.replace("*", " ").split())
        if found := re.search(
            rf"type of this attribute is (?:a )?({'|'.join(sizes)})\b ?(?:\[(\d+)\])?", text
        ):
            stated[name] = sizes[found[1]] * int(found[2] or 1)
    given = {(name, len(value)) for name, _, value in every_attribute() if name in stated}
    # The headers say size_t for these, but ROCR writes 32 bits, and its callers have room for no more.
    given = {(name, size) for name, size in given if not name.startswith("HSA_EXT_AGENT_INFO")}
    assert len(given) > 60
    assert [(name, size, stated[name]) for name, size in given if size != stated[name]] == []


def test_it_has_every_function_that_the_headers_declare(headers, library):
    code = re.sub(r"/\*.*?\*/|//[^\n]*|(?:__inline__|static inline)[^{]*", "", headers, flags=re.DOTALL)
    declared = {name for name in re.findall(r"\b(hsa_\w+)\s*\((?!\*)", code) if not name.endswith("_t")}
    assert len(declared) > 200
    loaded = ctypes.CDLL(str(library))
    assert sorted(name for name in declared if not hasattr(loaded, name)) == []


def test_a_program_of_the_api(library, compiler, tmp_path):
    program, include = tmp_path / "api", f"-I{external.hsa_headers()}"
    subprocess.run([*compiler, "-w", include, PROGRAMS / "api.c", library, "-o", program], check=True)
    code, visible = ROOT / "kernels/saxpy/gfx900.hsaco", {"ROCR_VISIBLE_DEVICES": "2,0,7,1"}
    done = run("--device", "vega10", "--gpus", 3, program, code, variables=visible)
    assert (done.returncode, done.stdout) == (0, "2 GPUs\n"), done.stderr
    assert done.stderr.count("hsa_amd_ipc_memory_create fails: this call is not emulated") == 1
    assert "hsa_agent_get_info fails: the attribute 0x7777 is not emulated" in done.stderr


@pytest.mark.sweep
def test_ziglang_builds_it_too(tmp_path):
    if not (ziglang := importlib.util.find_spec("ziglang")):
        pytest.skip("needs ziglang")
    building.build(tmp_path, [str(Path(ziglang.origin).with_name("zig")), "cc"], STRICT)
    assert ctypes.CDLL(str(tmp_path / building.LIBRARY_NAMES[0])).hsa_shut_down() == 0x100B


@pytest.mark.parametrize(
    ("device", "name"),
    [
        ("fiji", "gfx803"),
        ("Vega10", "gfx900:xnack-"),
        ("gfx902", "gfx902:xnack-"),
        ("mi250", "gfx90a:sramecc+:xnack-"),
        ("gfx906:xnack+:sramecc-", "gfx906:sramecc-:xnack+"),
    ],
)
def test_the_isa_is_named_as_rocm_does(device, name):
    assert isa_name(device) == f"amdgcn-amd-amdhsa--{name}"
