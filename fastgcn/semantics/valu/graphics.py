"""Graphics helpers: cube maps and screen partitions."""

from fastgcn.ir.values import U32, select
from fastgcn.numerics.floats import F32
from fastgcn.semantics.valu.per_lane import valu
from fastgcn.semantics.valu.tables import SCREEN_PARTITIONS, dwords_at


def _by_face(x: F32, y: F32, z: F32, *faces: F32) -> F32:
    """Of the values for +x, -x, +y, -y, +z and -z, that of the face to which the vector points."""
    x, y, z = x.flushed(), y.flushed(), z.flushed()
    on_x, on_y, on_z = (
        select(axis < 0.0, faces[2 * at + 1], faces[2 * at]) for at, axis in enumerate((x, y, z))
    )
    return select((abs(z) >= abs(x)) & (abs(z) >= abs(y)), on_z, select(abs(y) >= abs(x), on_y, on_x))


@valu()
def v_cubeid_f32(x: F32, y: F32, z: F32) -> F32:
    return _by_face(x, y, z, *map(F32, range(6)))


@valu()
def v_cubesc_f32(x: F32, y: F32, z: F32) -> F32:
    return _by_face(x, y, z, -z, z, x, x, x, -x)


@valu()
def v_cubetc_f32(x: F32, y: F32, z: F32) -> F32:
    return _by_face(x, y, z, -y, -y, z, -z, -y, -y)


@valu()
def v_cubema_f32(x: F32, y: F32, z: F32) -> F32:
    return _by_face(x, y, z, x, x, y, y, z, z).flushed() * 2.0


@valu()
def v_screen_partition_4se_b32(a: U32) -> U32:
    (entries,) = dwords_at(SCREEN_PARTITIONS, a.field(3, 5), 1)
    return entries << (a << 2) >> 28
