// A kernel whose name starts with `wrong` has a comment on the line where it must get its one finding.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ID get_global_id(0)
#define ITEM get_local_id(0)

typedef struct { char tag; int value; short count; } Padded;

kernel void padding(global float3 *floats, global char3 *chars, global half3 *halves, global Padded *structs)
{
    floats[ID] = (float3)(ID, 1, 2) * 3;
    chars[ID] = (char3)(ID, 0, 2) + (char)ITEM;
    halves[ID] = (half3)(ID, 1, 2) * (half)ITEM;
    Padded padded;
    padded.tag = 0, padded.value = ID, padded.count = 2;
    structs[ID] = padded;
}

kernel void set_on_one_path_and_used_on_it(global int *out, global int *in)
{
    int value;
    if (ID % 3)
        value = in[ID];
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int round = 0; round < ID % 3; round++)
        out[ID] += value;
}

kernel void float_sum(global int *total)
{
    int old = *total, seen;
    while ((seen = atomic_cmpxchg(total, old, as_int(as_float(old) + 1))) != old)
        old = seen;
}

kernel void last_group_sums_up(global int *parts, global atomic_int *done, global int *total)
{
    local int is_last;
    parts[ID] = ID;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (ITEM == 0)
        is_last = atomic_fetch_add(done, 1) == get_num_groups(0) - 1;
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (is_last)
        for (int at = ITEM; at < get_global_size(0); at += get_local_size(0))
            atomic_add(total, parts[at]);
}

kernel void chain_of_groups(global int *data, global atomic_int *flags)
{
    int group = get_group_id(0);
    if (ITEM == 0 && group > 0)
        while (!atomic_load(flags + group - 1)) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[ITEM ^ 64 * (group & 1)] += group;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ITEM == 0)
        atomic_store(flags + group, 1);
}

#define IN_GROUP(order) memory_order_##order, memory_scope_work_group

kernel void lock_in_lds(global int *out)
{
    local atomic_int lock;
    local int total;
    if (ITEM == 0)
        atomic_init(&lock, 0), total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef __OPTIMIZE__
    if (ITEM % 64 == 0) {
        while (atomic_load_explicit(&lock, IN_GROUP(relaxed)) || atomic_exchange_explicit(&lock, 1, IN_GROUP(acquire))) {}
        out[ID] = total += ITEM + 1;
        atomic_store_explicit(&lock, 0, IN_GROUP(release));
    }
#endif
}

kernel void flag_at_workgroup_scope(global int *data, global atomic_int *flags)
{
#ifdef __OPTIMIZE__
    global atomic_int *flag = flags + get_group_id(0);
    if (ITEM >= 64) {
        data[ID] = ID;
        atomic_store_explicit(flag, 1, IN_GROUP(release));
    } else {
        while (!atomic_load_explicit(flag, IN_GROUP(acquire))) {}
        data[ID] = data[ID + 64];
    }
#endif
}

kernel void generic_pointers(global int *out)
{
    local int shared[128];
    int own = 0;
    int *place = ITEM % 3 == 0 ? (int *)(out + ID) : ITEM % 3 == 1 ? (int *)(shared + ITEM) : &own;
    shared[ITEM] = 0;
    *place = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] += *place + shared[127 - ITEM];
}

kernel void prints(global int *unused)
{
    if (ITEM % 64 == 0)
        printf("%d %v3d\n", (int)ID, (int3)(1, 2, 3));
}

kernel void wrong_counter_without_a_barrier(global int *out)
{
    local int count;
    if (ITEM == 0)
        count = 0;
    out[ID] = atomic_inc(&count); // race
}

kernel void wrong_sum_without_atomics(global int *total)
{
    if (ITEM == 0)
        *total += get_group_id(0) + 1; // race
}

kernel void wrong_float_sum_without_a_barrier(global int *out)
{
    local int total;
    total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int old = total, seen;
    while ((seen = atomic_cmpxchg(&total, old, as_int(as_float(old) + 1))) != old)
        old = seen;
    out[ID] = *(volatile local int *)&total; // race
}

kernel void wrong_private_array(global int *out)
{
    int squares[200];
    for (int at = 0; at < ITEM; at++)
        squares[at] = at * at;
    out[ID] = squares[ID % 100]; // uninit
}

kernel void wrong_early_exit(global int *out)
{
    if (ITEM >= 64)
        return;
    barrier(CLK_GLOBAL_MEM_FENCE); // sync
    out[ID] = 1;
}
