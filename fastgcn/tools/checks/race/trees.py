"""Sparse arrays of times, as trees that share their nodes.

A node is 16 words: times in a leaf, and above that the numbers of its children. It is copied before a change
unless it has only one holder. So a copy of a tree costs nothing, and a union visits only the nodes in which
two trees differ.
"""

from typing import Any

from llvmlite import ir

from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I32, call
from fastgcn.native.primitives import lowest_bit, primitive, read32, write32
from fastgcn.native.references import address
from fastgcn.tools.checks.race.nodes import hold, new_node, node_at, recycle
from fastgcn.tools.checks.race_layouts import (
    NODE_BITS,
    NODE_WORDS,
    RaceState,
)

_NODE = ir.VectorType(I32, NODE_WORDS)


def _words(build: Any, node: Any) -> Any:
    return build.load(build.inttoptr(node, _NODE.as_pointer()), align=4)


@primitive
def differing_words(build: Any, node: Any, other: Any) -> Any:
    differ = build.icmp_unsigned("!=", _words(build, node), _words(build, other))
    return build.bitcast(differ, ir.IntType(NODE_WORDS))


@primitive
def take_later(build: Any, node: Any, other: Any) -> None:
    later = call(build, f"llvm.umax.v{NODE_WORDS}i32", _NODE, _words(build, node), _words(build, other))
    build.store(later, build.inttoptr(node, _NODE.as_pointer()), align=4)


@native
def hold_children(race: RaceState, node: int) -> None:
    children = differing_words(node_at(race, node), race.nodes)
    while children:
        hold(race, read32(node_at(race, node) + 4 * lowest_bit(children)), 1)
        children &= children - 1


@inlined
def drop(race: RaceState, node: int, height: int) -> None:
    if hold(race, node, -1) == 1:
        free_tree(race, node, height)


@native
def free_tree(race: RaceState, node: int, height: int) -> None:
    children = differing_words(node_at(race, node), race.nodes) if height else 0
    while children:
        drop(race, read32(node_at(race, node) + 4 * lowest_bit(children)), height - 1)
        children &= children - 1
    recycle(race, node)


@inlined
def union(race: RaceState, own: int, other: int, height: int) -> int:
    """The later of each two times. It is one of the two trees if that will do, and else not yet held."""
    return own if own == other or not other else merge_nodes(race, own, other, height) if own else other


@native
def merge_nodes(race: RaceState, own: int, other: int, height: int) -> int:
    node, theirs = new_node(race, own), node_at(race, other)
    if not node:
        return own
    words = node_at(race, node)
    race.merges_left -= 1
    children = differing_words(words, theirs) if height else 0
    while children:
        at = 4 * lowest_bit(children)
        write32(words + at, union(race, read32(words + at), read32(theirs + at), height - 1))
        children &= children - 1
    if not height:
        take_later(words, theirs)
    same = node if differing_words(words, node_at(race, own)) else own
    same = same if differing_words(words, theirs) else other
    if same != node:
        recycle(race, node)
    elif height:
        hold_children(race, node)
    return same


@native
def join_tree(race: RaceState, root: int, other: int) -> None:
    """`root` is the address of the word that holds a tree."""
    own = read32(root)
    both = union(race, own, other, race.height)
    if both != own:
        hold(race, both, 1)
        write32(root, both)
        drop(race, own, race.height)


@inlined
def word_in(race: RaceState, node: int, index: int, height: int) -> int:
    return node_at(race, node) + 4 * (index >> NODE_BITS * height & NODE_WORDS - 1)


@native
def time_at(race: RaceState, node: int, index: int) -> int:
    height = race.height
    while height >= 0:
        node = read32(word_in(race, node, index, height))
        height -= 1
    return node


@native
def own_word(race: RaceState, root: int, index: int) -> int:
    """The address of that time, in a leaf that no other tree has."""
    word, height = root, race.height
    while height >= 0:
        node = shared = read32(word)
        if hold(race, shared, 0) != 1:
            node = new_node(race, shared)
            if not node:
                return address(race.no_leaf)
            if height:
                hold_children(race, node)
            write32(race.holders + 4 * node, 1)
            write32(word, node)
            drop(race, shared, height)
        word = word_in(race, node, index, height)
        height -= 1
    return word


@native
def includes(race: RaceState, own: int, other: int) -> int:
    """Whether no time of the other tree is later."""
    both = union(race, own, other, race.height)
    hold(race, both, 1)
    drop(race, both, race.height)
    return 1 if both == own else 0
