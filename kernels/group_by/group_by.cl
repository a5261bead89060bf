// The count, total and largest amount for each key, straight into global memory.
kernel void group_by(global uint *totals, global uint *counts, global uint *largest,
                     global const ushort *keys, global const uint *amounts, uint n)
{
    uint row = get_global_id(0);
    if (row >= n)
        return;

    uint key = keys[row], amount = amounts[row];
    atomic_add(&totals[key], amount);
    atomic_inc(&counts[key]);
    atomic_max(&largest[key], amount);
}
