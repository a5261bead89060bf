// Ways for workgroups to pass data. Each has only the fences that it needs, so none can be taken out.
#define GROUP get_group_id(0)
#define GROUPS get_num_groups(0)
#define ITEM get_local_id(0)
#define ITEMS 128
#define RELAXED memory_order_relaxed, memory_scope_device
#define RELEASE memory_order_release, memory_scope_device
#define ACQUIRE() __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent")
#define MEET() barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)
#define AWAIT(flag, least) do {} while (atomic_load_explicit(flag, RELAXED) < (least))
#define KERNEL(name) kernel void name(global int *out, global int *data, global atomic_int *flags)

KERNEL(chain)
{
    if (ITEM == 0 && GROUP > 0) {
        AWAIT(flags + GROUP - 1, 1);
        ACQUIRE();
    }
    MEET();
    data[ITEM] += GROUP + 1;
    MEET();
    if (ITEM == 0)
        atomic_store_explicit(flags + GROUP, 1, RELEASE);
}

KERNEL(a_flag_for_each_item)
{
    int id = get_global_id(0), other = id ^ ITEMS;
    data[id] = id;
    atomic_store_explicit(flags + id, 1, RELEASE);
    AWAIT(flags + other, 1);
    ACQUIRE();
    out[id] = data[other];
}

KERNEL(last_group)
{
    local int is_last;
    if (ITEM == 0) {
        data[GROUP] = GROUP + 1;
        is_last = atomic_fetch_add_explicit(flags, 1, RELEASE) == GROUPS - 1;
    }
    MEET();
    if (is_last && ITEM < GROUPS) {
        ACQUIRE();
        out[ITEM] = data[ITEM];
    }
}

KERNEL(lock)
{
    if (ITEM % 64 == 0) {
        while (atomic_exchange_explicit(flags, 1, RELAXED)) {}
        ACQUIRE();
        data[ITEM % 64] += 1;
        atomic_store_explicit(flags, 0, RELEASE);
    }
}

KERNEL(grid_barrier)
{
    int id = get_global_id(0);
    data[id] = id;
    MEET();
    if (ITEM == 0) {
        atomic_fetch_add_explicit(flags, 1, RELEASE);
        AWAIT(flags, GROUPS);
        ACQUIRE();
    }
    MEET();
    out[id] = data[get_global_size(0) - 1 - id];
}

KERNEL(ring)
{
    global atomic_int *made = flags + GROUP / 2 * 2, *taken = made + 1;
    global int *slot = data + GROUP / 2 * 64 + ITEM;
    int sum = 0;
#pragma nounroll
    for (int round = 0; round < 3 && ITEM < 64; round++)
        if (GROUP % 2) {
            AWAIT(made, round + 1);
            ACQUIRE();
            sum += *slot;
            __builtin_amdgcn_s_waitcnt(0);
            atomic_store_explicit(taken, round + 1, RELAXED);
        } else {
            AWAIT(taken, round);
            *slot = round + 1;
            atomic_store_explicit(made, round + 1, RELEASE);
        }
    out[get_global_id(0)] = sum;
}

// As in a split product: the data goes past the caches too, so a wait is the only fence.
KERNEL(coherent_data)
{
    global atomic_int *parts = (global atomic_int *)data;
    if (ITEM >= 64)
        return;
    atomic_store_explicit(parts + GROUP * 64 + ITEM, GROUP + ITEM, RELAXED);
    __builtin_amdgcn_s_waitcnt(0);
    atomic_store_explicit(flags + GROUP, 1, RELAXED);
    AWAIT(flags + (GROUP ^ 1), 1);
    out[get_global_id(0)] = atomic_load_explicit(parts + (GROUP ^ 1) * 64 + ITEM, RELAXED);
}
