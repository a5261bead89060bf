// The first step of a search for nearest neighbours: how far each place is from one point.
kernel void distances(global float *result, global const float2 *places, float x, float y, int n)
{
    int i = get_global_id(0);
    if (i < n) {
        float dx = places[i].x - x, dy = places[i].y - y;
        result[i] = sqrt(dx * dx + dy * dy);
    }
}
