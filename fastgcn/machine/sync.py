"""Global wave sync and ordered counts: what wavefronts ask of the scheduler, and what it keeps for them.

A request is two registers. `Register.REQUEST` holds its value, and the next one its kind, with the
fields below.
"""

from enum import IntEnum
from typing import Annotated

from fastgcn.machine.structs import Array, Struct, laid_out

RESOURCES = 64
ORDERED_COUNTERS = 4
NEVER = 1 << 62  # a cycle


class Request(IntEnum):
    INIT = 0
    BARRIER = 1
    SIGNAL = 2  # add the value to a semaphore
    WAIT = 3
    RELEASE_ALL = 4
    NOTHING = 5
    ORDERED_ADD = 6
    ORDERED_SWAP = 7


KIND_MASK = 7
# An ordered count names its counter, whether it ends the wavefront's turn there or at all counters, and
# the VGPR for the old value.
COUNTER_SHIFT, RELEASE_SHIFT, DONE_SHIFT, RESULT_SHIFT = 4, 6, 7, 8
TARGET_SHIFT = 16  # a resource before the driver's base is added, or an address in GDS


@laid_out
class Resource(Struct):
    counter: int
    flag: int  # flips with each round of a barrier
    is_barrier: int
    armed: int  # one more than the value of its last init
    # The rest is zero when a launch starts.
    awaits_init: int  # until then, a barrier lets none through
    first: int  # the queue of waiting wavefronts
    last: int
    released: int  # how many have left the queue


@laid_out
class Sync(Struct):
    """Belongs to one launch, and changes only under its lock."""

    base: int  # the driver's first resource
    requests: int  # a heap of the wavefronts whose request, or whose end, is yet to be applied
    horizon: int  # the least cycle of a wavefront that could run on, as far as this round has seen
    round: int
    active: int  # groups that run, are queued, or have a slot and are yet to start
    unseen: int  # those of them that have not had a turn in this round
    first_groups: int  # how many have a slot from the start
    leader: int  # the worker that carries on when turns are too short to share
    deadlocked: int
    turns: Annotated[Array[int], ORDERED_COUNTERS]  # the wavefront that each counter serves
    resources: Annotated[Array[Resource], RESOURCES]
    # For each wavefront of the launch: a bit for each counter that it has released, plus its address
    # while it waits at one.
    tickets: Annotated[Array[int], 0]
