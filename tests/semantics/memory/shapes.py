"""Where the lanes point and which are active. The engine has a path of its own for several of these."""

import itertools

from tests.semantics.state import ALL_LANES, LANES

_EVERY = range(LANES)
_WILD = 0x7BAD0000


def _patterns(rng):
    """For each lane, one of 64 elements."""
    return {
        "contiguous": list(_EVERY),
        "equal": [0] * LANES,
        "colliding": rng.choices(_EVERY[::3], k=LANES),
        "shuffled": rng.sample(_EVERY, LANES),
        "reversed": list(reversed(_EVERY)),
        "rows": [lane % 16 for lane in _EVERY],
        "columns": [lane // 16 * 17 for lane in _EVERY],
        "windows": [lane // 16 * 16 + rng.randrange(16) for lane in _EVERY],
        "every other": [2 * lane % LANES for lane in _EVERY],
        "contiguous but for one": [5 if lane == 37 else lane for lane in _EVERY],
        "equal but for one": [int(lane == 37) for lane in _EVERY],
    }


def _masks(rng):
    return [
        ALL_LANES,
        rng.getrandbits(LANES) | 2,
        2**23 - 1,
        ALL_LANES - (2**41 - 1),
        1 << rng.choice(_EVERY),
    ]


def _placed(elements, exec_mask, step, room, size, at_end):
    """The active lanes touch one end of `room`. Inactive ones may point outside it."""
    active = [step * element for lane, element in enumerate(elements) if exec_mask >> lane & 1] or [0]
    shift = room.stop - size - max(active) if at_end else room.start - min(active)
    return [step * element + shift for element in elements]


def all_shapes(rng, size, room, step=None):
    """Byte offsets in the range `room` with an EXEC mask, for accesses of `size` bytes."""
    patterns, masks = _patterns(rng), _masks(rng)
    main = [patterns.pop(name) for name in ("contiguous", "equal")]
    choices = [
        *itertools.product(main, masks[:4], (False, True)),
        (main[0], 0, True),
        (main[0], masks[4], True),
    ]
    for elements in patterns.values():
        choices += [
            (elements, exec_mask, rng.random() < 0.5) for exec_mask in (ALL_LANES, rng.choice(masks[1:]))
        ]
    for elements, exec_mask, at_end in choices:
        offsets = _placed(elements, exec_mask, step or size, room, size, at_end)
        if rng.random() < 0.25:
            offsets = [offset if exec_mask >> lane & 1 else _WILD for lane, offset in enumerate(offsets)]
        yield offsets, exec_mask


def main_shapes(rng, size, room, step=None):
    """Contiguous, equal and colliding lanes: all active for one end of `room`, and some for the other."""
    for elements in list(_patterns(rng).values())[:3]:
        at_end = rng.random() < 0.5
        for exec_mask, end in [(ALL_LANES, at_end), (rng.choice(_masks(rng)[1:4]), not at_end)]:
            yield _placed(elements, exec_mask, step or size, room, size, end), exec_mask


def shapes_for(bench, transfer):
    """The engine's paths go by the size, so each generation takes every shape once for each size."""
    return all_shapes if transfer.is_plain and not bench.target.has("dl") else main_shapes


def one_shape(rng, size, room):
    exec_mask = _masks(rng)[1]
    return _placed(_patterns(rng)["colliding"], exec_mask, size, room, size, True), exec_mask
