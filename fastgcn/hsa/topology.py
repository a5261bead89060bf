"""The machine that a program sees: a CPU, its GPUs, and their pools of memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from fastgcn.device.agent import Agent
from fastgcn.device.models import model_named
from fastgcn.errors import ArgumentError
from fastgcn.hsa.abi import PoolFlag, Segment, Status
from fastgcn.hsa.calls import Refusal
from fastgcn.isa.targets import AMD_IL, Target, target_named

_TWO_DIES = ("mi250", "mi250x")  # ROCm shows each die as a GPU
_HANDLES_PER_NODE = 16
_FINE, _COARSE = PoolFlag.FINE_GRAINED, PoolFlag.COARSE_GRAINED
_CPU_POOLS = _FINE, _FINE | PoolFlag.KERNARG_INIT, _COARSE
_GPU_POOLS = _COARSE, _FINE


def target_of(device: str) -> Target:
    """Code must be built for this, even where the device's model is that of a relative."""
    if model_named(device).code is AMD_IL or (target := target_named(device)).generation in (6, 7):
        raise ArgumentError(f"ROCm does not run on {device}; it needs gfx8 or later, such as gfx803 or mi210")
    return target


def usual_gpu_count(device: str) -> int:
    return 2 if device.strip().lower() in _TWO_DIES else 1


def isa_name(device: str) -> str:
    """Settings that the device's name leaves out are those of an Instinct card as it comes."""
    target, given = target_of(device), {each[:-1]: each[-1] for each in device.strip().lower().split(":")[1:]}
    usual = {"sramecc": "+", "xnack": "-"}
    settings = (f":{name}{given.get(name, usual[name])}" for name in usual if target.has(name))
    return f"amdgcn-amd-amdhsa--{target}{''.join(settings)}"


@dataclass(eq=False)
class Pool:
    node: "Node"
    handle: int
    segment: Segment
    flags: int


@dataclass(eq=False)
class Node:
    """What HSA calls an agent. Its ISA, and that ISA's kind of wavefront, have the same handle."""

    number: int
    device: str = ""  # as the user named it
    gpu: Agent | None = None
    pools: list[Pool] = field(default_factory=list)
    allocated_bytes: int = 0
    scratch_limit: int = 1 << 27

    def __post_init__(self) -> None:
        kinds = [(Segment.GLOBAL, flags) for flags in (_GPU_POOLS if self.gpu else _CPU_POOLS)]
        kinds += [(Segment.GROUP, 0)] * bool(self.gpu)
        self.pools = [Pool(self, self.handle + number, *kind) for number, kind in enumerate(kinds, 1)]

    @property
    def handle(self) -> int:
        return (self.number + 1) * _HANDLES_PER_NODE

    @property
    def uuid(self) -> str:
        return f"GPU-{0xFA579C00 + self.number:016x}" if self.gpu else "CPU-XX"

    @property
    def memory_bytes(self) -> int:
        """The host's, since that is where it lies."""
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Topology:
    def __init__(self, device: str, gpus: Sequence[Agent], visible: str | None) -> None:
        """`visible` is the program's ROCR_VISIBLE_DEVICES."""
        self.cpu = Node(0)
        self.nodes = [self.cpu, *_visible([Node(n, device, gpu) for n, gpu in enumerate(gpus, 1)], visible)]
        self._nodes = {node.handle: node for node in self.nodes}
        self._pools = {pool.handle: pool for node in self.nodes for pool in node.pools}

    def node(self, handle: int) -> Node:
        if handle not in self._nodes:
            raise Refusal(Status.ERROR_INVALID_AGENT)
        return self._nodes[handle]

    def gpu_node(self, handle: int, status: Status = Status.ERROR_INVALID_AGENT) -> Node:
        if handle not in self._nodes or not self._nodes[handle].gpu:
            raise Refusal(status)
        return self._nodes[handle]

    def pool(self, handle: int, status: Status = Status.ERROR_INVALID_MEMORY_POOL) -> Pool:
        if handle not in self._pools:
            raise Refusal(status)
        return self._pools[handle]


def _visible(gpus: list[Node], choice: str | None) -> list[Node]:
    """The choice lists numbers or UUIDs, and ends at the first that is wrong."""
    if choice is None:
        return gpus
    named = {name: gpu for number, gpu in enumerate(gpus) for name in (str(number), gpu.uuid.lower())}
    chosen: list[Node] = []
    for word in choice.lower().split(","):
        if (gpu := named.get(word.strip())) is None or gpu in chosen:
            break
        chosen.append(gpu)
    return chosen
