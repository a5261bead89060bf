// Labels each point with its nearest centre. Coordinate d of point p is points[d * count + p].
kernel void kmeans(global int *labels, global const float *points, global const float *centres,
                   int count, int clusters, int dimensions)
{
    int point = get_global_id(0);
    if (point >= count)
        return;

    float least = INFINITY;
    int nearest = 0;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float distance = 0.0f;
        for (int d = 0; d < dimensions; d++) {
            float difference = points[d * count + point] - centres[cluster * dimensions + d];
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            nearest = cluster;
        }
    }
    labels[point] = nearest;
}
