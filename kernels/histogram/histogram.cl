#define BINS 256

// Each workgroup counts its share of the bytes in LDS, then adds its counts to the total.
kernel void histogram(global uint *bins, global const uchar4 *pixels, uint n)
{
    local uint counts[BINS];
    for (uint i = get_local_id(0); i < BINS; i += get_local_size(0))
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        uchar4 pixel = pixels[i];
        atomic_inc(&counts[pixel.x]);
        atomic_inc(&counts[pixel.y]);
        atomic_inc(&counts[pixel.z]);
        atomic_inc(&counts[pixel.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_local_id(0); i < BINS; i += get_local_size(0))
        if (counts[i])
            atomic_add(&bins[i], counts[i]);
}
