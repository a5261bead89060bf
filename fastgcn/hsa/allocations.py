"""The calls that allocate, free and lock memory, and that ask about a pointer."""

from dataclasses import dataclass

from fastgcn.hsa.abi import PointerInfo, PointerType, PoolFlag, Segment, Status
from fastgcn.hsa.calls import U32, Refusal, u64
from fastgcn.hsa.locks import Locks
from fastgcn.hsa.process import Process
from fastgcn.hsa.topology import Pool, Topology
from fastgcn.hsa.window import Window
from fastgcn.memory.allocations import Memory


@dataclass(slots=True)
class _Block:
    pool: Pool
    size: int
    user_data: int = 0


class Allocations:
    """All GPUs share one table, so each can reach the others' memory without being allowed to."""

    def __init__(
        self, topology: Topology, process: Process, window: Window, memory: Memory, locks: Locks
    ) -> None:
        self._topology, self._process, self._window = topology, process, window
        self._memory, self._locks = memory, locks
        self._blocks: dict[int, _Block] = {}
        self._freed: dict[int, int] = {}  # sizes, by address, until that is used again

    def hsa_amd_memory_pool_allocate(self, pool: int, size: int, flags: U32) -> bytes:
        return u64(self._allocate(self._topology.pool(pool), size))

    def hsa_memory_allocate(self, region: int, size: int) -> bytes:
        return u64(self._allocate(self._topology.pool(region, Status.ERROR_INVALID_REGION), size))

    def _allocate(self, pool: Pool, size: int) -> int:
        """As with ROCm, host memory starts as zeros, and device memory may hold what was there before."""
        node = pool.node
        if not size:
            raise Refusal
        if pool.segment is not Segment.GLOBAL or size > node.memory_bytes:
            raise Refusal(Status.ERROR_INVALID_ALLOCATION)
        if node.allocated_bytes + size > node.memory_bytes:
            raise Refusal(Status.ERROR_OUT_OF_RESOURCES)
        address = self._window.take(size, zeroed=not node.gpu)
        label = f"an allocation of {'device' if node.gpu else 'pinned host'} memory"
        self._memory.map_at_host(address, size, whole_pages=True, label=label)
        self._blocks[address] = _Block(pool, size)
        self._freed.pop(address, None)
        node.allocated_bytes += size
        return address

    def hsa_amd_memory_pool_free(self, address: int) -> None:
        if not address:
            return
        if (block := self._blocks.pop(address, None)) is None:
            raise Refusal(Status.ERROR_INVALID_ALLOCATION)
        self._memory.unmap(address)
        self._window.give_back(address, block.size)
        self._freed[address] = block.size
        block.pool.node.allocated_bytes -= block.size

    hsa_memory_free = hsa_amd_memory_pool_free

    def hsa_amd_agents_allow_access(self, count: U32, agents: int, flags: int, address: int) -> None:
        self._require_agents(count, agents)
        if not count or flags or not (self._memory.find(address) or self._locks.find(address)):
            raise Refusal

    def hsa_memory_assign_agent(self, address: int, agent: int, access: U32) -> None:
        self._topology.node(agent)
        if not self._memory.find(address):
            raise Refusal

    def hsa_memory_register(self, address: int, size: int) -> None:
        """Only a hint, which ROCR ignores too."""
        if address and not size:
            raise Refusal

    hsa_memory_deregister = hsa_memory_register

    def hsa_amd_memory_lock(self, host: int, size: int, agents: int, count: U32) -> bytes:
        return self.hsa_amd_memory_lock_to_pool(
            host, size, agents, count, self._topology.cpu.pools[0].handle, 0
        )

    def hsa_amd_memory_lock_to_pool(
        self, host: int, size: int, agents: int, count: U32, pool: int, flags: U32
    ) -> bytes:
        self._require_agents(count, agents)
        if not (host and size):
            raise Refusal
        if not (self._process.has_memory_at(host) and self._process.has_memory_at(host + size - 1)):
            raise Refusal(Status.ERROR)
        return u64(self._locks.add(host, size, self._topology.pool(pool).flags))

    def hsa_amd_memory_unlock(self, host: int) -> None:
        self._locks.remove(host)

    def _require_agents(self, count: int, agents: int) -> None:
        for handle in memoryview(self._process.read(agents, 8 * count)).cast("Q"):
            self._topology.node(handle)

    def fastgcn_host_address(self, address: int) -> bytes:
        """For copies, which the process makes itself."""
        if (lock := self._locks.find(address)) is None:
            raise Refusal
        return u64(address - lock.address + lock.host)

    def fastgcn_pointer_info(self, address: int) -> bytes:
        info, cpu = PointerInfo(), self._topology.cpu
        if found := self._memory.find(address):
            block = self._blocks.get(found.start) or _Block(cpu.pools[0], found.end - found.start)
            info.type, info.sizeInBytes, info.userData = PointerType.HSA, block.size, block.user_data
            info.agentBaseAddress = info.hostBaseAddress = found.start
            info.agentOwner, info.global_flags = block.pool.node.handle, block.pool.flags
        elif lock := self._locks.find_by_host(address) or self._locks.find(address):
            info.type, info.sizeInBytes = PointerType.LOCKED, lock.size
            info.agentBaseAddress, info.hostBaseAddress = lock.address, lock.host
            info.agentOwner, info.global_flags = cpu.handle, lock.flags & ~PoolFlag.KERNARG_INIT
        return bytes(info)

    def hsa_amd_pointer_info_set_userdata(self, address: int, data: int) -> None:
        if address not in self._blocks:
            raise Refusal
        self._blocks[address].user_data = data

    def history_of(self, address: int) -> str | None:
        """What only the runtime knows of an address at which a kernel faulted."""
        for start, size in list(self._freed.items()):
            if start <= address < start + size:
                return f"that is byte {address - start:,} of an allocation of {size:,} bytes, which was freed"
        if address not in self._window.addresses and self._process.has_memory_at(address):
            return "that is the program's own memory; a kernel can reach it only once it is registered"
        return None
