"""An ordinary pyopencl program. It names each feature that it has found to work."""

import numpy as np
import pyopencl as cl

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse_and_total(global int *x, local int *shared, global int *total) {
    int own = get_local_id(0);
    atomic_add(total, shared[own] = x[get_global_id(0)]);
    barrier(1);  // CLK_LOCAL_MEM_FENCE, for which Debian's compiler would open a header in /usr
    x[get_global_id(0)] = shared[get_local_size(0) - 1 - own];
}
kernel void between(read_only image2d_t in, sampler_t sampler, write_only image3d_t out) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), 1, 0);
    write_imagef(out, at, read_imagef(in, sampler, (float2)(at.x, at.y + 0.5f)));
}
kernel void greet() { printf("item %d of %s\\n", (int)get_global_id(0), "the GPU"); }
"""
N = 1024
FLAGS = cl.mem_flags

context = cl.Context(cl.get_platforms()[0].get_devices(cl.device_type.GPU))
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
program = cl.Program(context, SOURCE).build(cache_dir=False)
saxpy, x = program.saxpy, np.arange(N, dtype=np.float32)


def buffer_of(array, flag=FLAGS.COPY_HOST_PTR):
    return cl.Buffer(context, flag, hostbuf=array)


def read(buffer, dtype=np.float32):
    cl.enqueue_copy(queue, result := np.empty(buffer.size // 4, dtype), buffer)
    return result


def buffers():
    y = cl.Buffer(context, FLAGS.READ_WRITE, x.nbytes)
    cl.enqueue_fill_buffer(queue, y, np.float32(1), 0, x.nbytes)
    event = saxpy(queue, (N,), None, y, buffer_of(x), np.float32(2))
    assert np.array_equal(read(y), 1 + 2 * x)
    assert event.profile.queued <= event.profile.start < event.profile.end


def host_pointers():
    y = buffer_of(own := np.ones(N, np.float32), FLAGS.USE_HOST_PTR)
    saxpy(queue, (N,), None, y, y, np.float32(2))
    mapped, _ = cl.enqueue_map_buffer(queue, y, cl.map_flags.READ, 0, N, np.float32)
    assert (mapped == 3).all()
    assert (own == 3).all()


def rectangles():
    corner, grid = buffer_of(np.zeros(6, np.float32)), buffer_of(x)
    places = {"src_origin": (4, 1), "dst_origin": (0, 0), "src_pitches": (128,), "dst_pitches": (12,)}
    cl.enqueue_copy(queue, corner, grid, region=(12, 2), **places)
    assert np.array_equal(read(corner), x.reshape(-1, 32)[1:3, 1:4].ravel())


def local_memory():
    numbers, total = buffer_of(x.astype(np.int32)), buffer_of(np.zeros(1, np.int32))
    program.reverse_and_total(queue, (N,), (256,), numbers, cl.LocalMemory(4 * 256), total)
    assert np.array_equal(read(numbers, np.int32), x.reshape(-1, 256)[:, ::-1].ravel())
    assert read(total, np.int32) == x.sum()


def shared_virtual_memory():
    y = cl.fsvm_empty(context, N, np.float32)
    y[:] = 5
    saxpy(queue, (N,), None, cl.SVM(y), buffer_of(x), np.float32(3)).wait()
    assert np.array_equal(y, 5 + 3 * x)


def user_events():
    y, gate, other = buffer_of(x), cl.UserEvent(context), cl.CommandQueue(context)
    event = saxpy(other, (N,), None, y, y, np.float32(1), wait_for=[gate])
    other.flush()
    assert np.array_equal(read(y), x)
    gate.set_status(cl.command_execution_status.COMPLETE)
    event.wait()
    assert np.array_equal(read(y), 2 * x)


def images():
    pixels, orders = np.arange(5 * 7 * 4, dtype=np.uint8).reshape(5, 7, 4), cl.channel_order
    narrow, wide = (
        cl.ImageFormat(orders.BGRA, cl.channel_type.UNORM_INT8),
        cl.ImageFormat(orders.RGBA, cl.channel_type.FLOAT),
    )
    source = cl.create_image(context, FLAGS.COPY_HOST_PTR, narrow, (7, 5), hostbuf=pixels)
    volume, whole = (
        cl.create_image(context, FLAGS.READ_WRITE, wide, (7, 5, 2)),
        {"origin": (0, 0, 0), "region": (7, 5, 2)},
    )
    cl.enqueue_fill_image(queue, volume, np.float32([1, 2, 3, 4]), **whole)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.LINEAR)
    program.between(queue, (7, 5), None, source, sampler, volume)
    cl.enqueue_copy(queue, result := np.empty((2, 5, 7, 4), np.float32), volume, **whole)
    padded = np.pad(pixels[..., [2, 1, 0, 3]] / 255, ((0, 0), (1, 0), (0, 0)))
    assert (result[0] == (1, 2, 3, 4)).all()
    assert np.allclose(result[1], (padded[:, 1:] + padded[:, :-1]) / 2)


def printf():
    program.greet(queue, (1,), None, global_offset=(7,)).wait()


print(context.devices[0].name, flush=True)
for feature in (
    buffers,
    host_pointers,
    rectangles,
    local_memory,
    shared_virtual_memory,
    user_events,
    images,
    printf,
):
    feature()
    print(feature.__name__, flush=True)
