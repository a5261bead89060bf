// One level of a breadth-first search: each node of the frontier claims its unvisited neighbours.
// Several nodes may claim the same neighbour, and all store the same values.
kernel void bfs(global int *levels, global uchar *next_frontier, global const uchar *frontier,
                global const uchar *visited, global const int2 *nodes, global const int *edges, int n)
{
    int node = get_global_id(0);
    if (node >= n || !frontier[node])
        return;

    int first = nodes[node].x, degree = nodes[node].y;
    for (int edge = first; edge < first + degree; edge++) {
        int neighbour = edges[edge];
        if (!visited[neighbour]) {
            levels[neighbour] = levels[node] + 1;
            next_frontier[neighbour] = 1;
        }
    }
}
