// Ways for the two wavefronts of a workgroup to pass data.
#define KERNEL(name) kernel void name(global int *out, global int *data, global atomic_int *flags)
#define ID get_global_id(0)
#define OTHER (ID ^ 64)

KERNEL(by_barrier)
{
    data[ID] = ID + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ID] = data[OTHER];
}

KERNEL(by_flag)
{
    data[ID] = ID + 1;
    atomic_store_explicit(flags + ID, 1, memory_order_release, memory_scope_work_group);
    while (!atomic_load_explicit(flags + OTHER, memory_order_relaxed, memory_scope_work_group)) {}
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    out[ID] = data[OTHER];
}
