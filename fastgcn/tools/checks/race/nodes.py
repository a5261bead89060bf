"""The launch's pool of nodes, of 64 bytes each. A node counts its holders, and node 0 is all zeros."""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copier, fetch_add32, fetch_add64, read32, write32
from fastgcn.native.references import address
from fastgcn.tools.checks.race_layouts import NODE_BYTES, NODES_AT_ONCE, LaunchOrder, RaceState

_NODES_TAKEN = LaunchOrder.layout["nodes_taken"].offset
copy_node = copier(NODE_BYTES)


@inlined
def node_at(race: RaceState, node: int) -> int:
    return race.nodes + node * NODE_BYTES


@inlined
def hold(race: RaceState, node: int, times: int) -> int:
    """Gives how many held it before."""
    count = race.holders + 4 * node
    if not node:
        return 0
    if race.is_shared:
        return fetch_add32(count, times)
    before = read32(count)
    write32(count, before + times)
    return before


@native
def new_node(race: RaceState, like: int) -> int:
    """A copy that nothing holds yet, or 0 if there is no room."""
    node = race.free_node
    if node:
        race.free_node = read32(node_at(race, node))
    else:
        if not race.fresh_node & NODES_AT_ONCE - 1:
            race.fresh_node = fetch_add64(address(race.launch) + _NODES_TAKEN, NODES_AT_ONCE)
        if race.fresh_node >= race.most_nodes:
            return 0
        node = race.fresh_node
        race.fresh_node += 1
    copy_node(node_at(race, node), node_at(race, like))
    return node


@inlined
def recycle(race: RaceState, node: int) -> None:
    write32(node_at(race, node), race.free_node)
    race.free_node = node
