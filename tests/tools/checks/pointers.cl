// In each, a work-item reads the element of `in` that a later wavefront writes, if `out` is the same array.
#define I get_global_id(0)

kernel void direct(global int *out, global int *in, global ulong *kept) { out[I] = in[I + 64] + 1; }

kernel void chosen(global int *out, global int *in, global ulong *kept) {
    (I < 64 ? (global int *)kept : out)[I] = in[I + 64] + 1;
}

kernel void in_a_loop(global int *out, global int *in, global ulong *kept) {
    for (global int *place = out + I; place < out + I + kept[0] + 1; place += 1024) *place = in[I + 64] + 1;
}

kernel void reloaded(global int *out, global int *in, volatile global ulong *kept) {
    kept[I] = (ulong)out;
    ((global int *)kept[I])[I] = in[I + 64] + 1;
}

kernel void by_distance(global int *out, global int *in, volatile global ulong *kept) {
    kept[I] = (ulong)out;
    ((global int *)kept)[(global int *)kept[I] - (global int *)kept + I] = in[I + 64] + 1;
}

kernel void by_a_loaded_distance(global int *out, global int *in, volatile global ulong *kept) {
    kept[I] = out - (global int *)kept;
    ((global int *)kept)[kept[I] + I] = in[I + 64] + 1;
}
