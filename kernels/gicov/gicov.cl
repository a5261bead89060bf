// How much each pixel looks like the centre of a cell: over several circles around it, the best ratio of
// the outward gradient's squared mean to its variance. The gradients have a margin on every side.
kernel void gicov(global float *scores, global const float *gradient_x, global const float *gradient_y,
                  constant float2 *normals, constant int2 *offsets, int circles, int points, int side,
                  int margin)
{
    int pixel = get_global_id(0);
    if (pixel >= side * side)
        return;

    int x = pixel % side + margin, y = pixel / side + margin, pitch = side + 2 * margin;
    float best = 0.0f;
    for (int circle = 0; circle < circles; circle++) {
        float mean = 0.0f, squares = 0.0f;
        for (int n = 0; n < points; n++) {
            int2 offset = offsets[circle * points + n];
            int at = (y + offset.y) * pitch + x + offset.x;
            float outward = gradient_x[at] * normals[n].x + gradient_y[at] * normals[n].y;
            float change = outward - mean;
            mean += change / (n + 1);
            squares += change * (outward - mean);
        }
        best = fmax(best, mean * mean / (squares / (points - 1)));
    }
    scores[pixel] = best;
}
