#define LONGEST 96

// Levenshtein distance from one query to each of many reads, stored LONGEST bytes apart.
// The table's current row is indexed at run time and too long for registers, so it lives in scratch.
kernel void edit_distance(global int *distances, global const uchar *reads, global const int *lengths,
                          constant uchar *query, int query_length, int n)
{
    int item = get_global_id(0);
    if (item >= n)
        return;

    int row[LONGEST + 1];
    for (int j = 0; j <= query_length; j++)
        row[j] = j;

    for (int i = 0; i < lengths[item]; i++) {
        uchar base = reads[item * LONGEST + i];
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 1; j <= query_length; j++) {
            int substituted = diagonal + (base != query[j - 1]);
            diagonal = row[j];
            row[j] = min(substituted, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[item] = row[query_length];
}
