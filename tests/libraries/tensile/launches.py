"""The arguments and grids with which Tensile's and hipBLASLt's hosts launch a kernel."""

import math
import struct

import numpy as np
from ml_dtypes import bfloat16

import fastgcn
from tests.libraries.tensile.products import ACTIVATIONS, LIMIT, SLOPE, Matrices

TYPE_NUMBERS = {np.float32: 0, np.float16: 4, bfloat16: 7}
MAPPING = 2  # columns of tiles that workgroups go through together, where the host may choose


class Launch:
    def __init__(self, solution, **options):
        self.solution, self.options = solution, options
        self.device = fastgcn.Device(str(solution.kernel.target))

    def pointers(self, *arrays):
        addresses = [0 if array is None else self.device.address_of(array) for array in arrays]
        return struct.pack(f"<{len(arrays)}Q", *addresses)

    def run(self, arguments, grid):
        launch = self.solution.kernel[grid, self.solution.group_size]
        return launch(arguments, device=self.device, timeout=120, **self.options)

    def tiles(self, product):
        rows, columns, _ = self.solution.tile
        return math.ceil(product.m / rows), math.ceil(product.n / columns)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def floats(*numbers):
    return struct.pack(f"<{len(numbers)}f", *numbers)


def sizes(product):
    return words(product.m, product.n, product.case.batches, product.k)


def strides(*operands):
    return words(*(stride for operand in operands for stride in operand.strides))


def bias(launch, product):
    """Its address, its type, and its stride between batches."""
    return launch.pointers(product.bias) + words(TYPE_NUMBERS[product.solution.types[2]], 0)


def activation(product):
    return floats(SLOPE, LIMIT) + words(ACTIVATIONS[product.activation][0])


def epilogue(launch, product):
    """Those of the arguments for scales, bias and activation that the kernel has."""
    parts = {
        "AddressScaleA": lambda: launch.pointers(product.scale_a, product.scale_b),
        "AddressScaleAlphaVec": lambda: launch.pointers(product.scale_alpha),
        "bias": lambda: bias(launch, product),
        "activationType": lambda: activation(product),
    }
    return b"".join(part() for name, part in parts.items() if name in launch.solution.parameters)


def settings(solution, splits, groups):
    """The split of K, the order of workgroups and their stagger, packed as the kernel's version has them."""
    support = solution.support
    first = splits | (solution.config.get("StaggerU", 0) << 16 if support["SupportCustomStaggerU"] else 0)
    if support["KernArgsVersion"] == 0:
        return words(first | (MAPPING << 8 if support["SupportCustomWGM"] else 0))
    dies = 1 << 16 if support["KernArgsVersion"] == 2 else 0
    return words(first, MAPPING | dies, groups)


def run_tensile(launch, product):
    config, case = launch.solution.config, product.case
    operands = product.d, product.c, product.a, product.b
    across, down = launch.tiles(product)
    whole_blocks, rest = divmod(down, config["WorkGroupMapping"])
    rest = rest or config["WorkGroupMapping"]
    stagger = config["StaggerU"] if product.k >= config["StaggerU"] * config["DepthU"] else 1
    extents = [x.memory.size - (case.batches - 1) * x.strides[1] for x in (product.a, product.b)]
    arguments = (
        struct.pack("<2Q", *extents)
        + launch.pointers(*(x.memory for x in operands))
        + struct.pack("<2d", case.alpha, case.beta)
        + strides(*operands)
        + sizes(product)
        + words(stagger - 1, across, down, whole_blocks, rest, 2**31 // rest + 1, 0)
    )
    launch.run(arguments, (across, down, case.batches))


def run_hipblaslt(launch, product):
    """Gives the f32 sums of each part of K, which a kernel writes in place of D when K is split."""
    solution, case = launch.solution, product.case
    parts = Matrices(np.full((case.splits * case.batches, product.m, product.n), np.nan), np.float32, gap=0)
    d, c = (parts, parts) if case.splits > 1 else (product.d, product.c)
    across, down = launch.tiles(product)
    grid = across, down * case.splits, case.batches
    problem = (
        sizes(product)
        + launch.pointers(d.memory, product.c.memory, product.a.memory, product.b.memory)
        + strides(d, c, product.a, product.b)
        + floats(case.alpha, case.beta)
    )
    chosen = settings(solution, case.splits, math.prod(grid))
    arguments = words(1) + chosen + problem if solution.support["UseUniversalArgs"] else problem + chosen
    arguments += epilogue(launch, product)
    counters = np.zeros(1 << 16, np.uint32)
    if solution.joins_splits:
        arguments += launch.pointers(product.d.memory, counters) + words(0)
    launch.run(arguments, math.prod(grid) if solution.support["KernArgsVersion"] else grid)
    assert not counters.any(), "the next launch needs the counters back at zero"
    return parts.values.reshape(case.splits, *product.plain.shape)


def run_grouped(launch, products):
    """Several products in one launch, each described by a `DeviceUserArguments` record."""

    def record(product):
        operands = product.d, product.c, product.a, product.b
        return (
            sizes(product)
            + launch.pointers(*(x.memory for x in operands))
            + strides(*operands)
            + struct.pack("<f12xf12x", product.case.alpha, product.case.beta)
            + launch.pointers(product.scale_a, product.scale_b, None, None, product.scale_alpha)
            + bias(launch, product)
            + bytes(16)  # no second output
            + activation(product)
        )

    records = np.frombuffer(b"".join(map(record, products)), np.uint8)
    groups = sum(math.prod(launch.tiles(product)) * product.case.batches for product in products)
    arguments = words(len(products)) + launch.pointers(records, None) + words(groups, 1)
    launch.run(arguments + launch.pointers(None, None), groups)
