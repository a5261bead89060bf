"""What `torch.cuda.get_device_properties` says of a model."""

import os
import uuid
from types import SimpleNamespace

from fastgcn.device.geometry import MAX_GROUP_ITEMS
from fastgcn.device.models import SIMDS, Model
from fastgcn.machine.registers import LANES

# Tests size themselves by it, and the host needs memory too.
TOTAL_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
_NAMED_VGPRS = 256  # HIP leaves out the accumulators


def properties_of(model: Model) -> SimpleNamespace:
    """Caches and clocks are not modelled. Their figures are there for code that divides by them."""
    return SimpleNamespace(
        name=f"AMD Instinct {model.name.upper()}",
        gcnArchName=model.target,
        major=int(model.target[3]),
        minor=int(model.target[4]),
        multi_processor_count=model.compute_units,
        warp_size=LANES,
        max_threads_per_block=MAX_GROUP_ITEMS,
        max_threads_per_multi_processor=SIMDS * model.wave_slots * LANES,
        regs_per_multiprocessor=SIMDS * _NAMED_VGPRS * LANES,
        shared_memory_per_block=model.group_lds_bytes,
        shared_memory_per_multiprocessor=model.lds_bytes,
        total_memory=TOTAL_BYTES,
        L2_cache_size=4 << 20,
        clock_rate=2_000_000,
        memory_clock_rate=1_000_000,
        memory_bus_width=4096,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, model.name),
        pci_bus_id=0,
        pci_device_id=0,
        pci_domain_id=0,
    )
