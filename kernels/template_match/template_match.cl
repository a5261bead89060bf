// Tracking points in a video. Each workgroup correlates its point's template with every part of its window.
kernel void template_match(global float *scores, global const float *windows, global const float *templates,
                           int window_side, int template_side)
{
    int point = get_group_id(0), side = window_side - template_side + 1;
    global const float *window = windows + point * window_side * window_side;
    global const float *pattern = templates + point * template_side * template_side;

    for (int shift = get_local_id(0); shift < side * side; shift += get_local_size(0)) {
        int top = shift / side, left = shift % side;
        float product = 0.0f, energy = 0.0f;
        for (int row = 0; row < template_side; row++)
            for (int column = 0; column < template_side; column++) {
                float pixel = window[(top + row) * window_side + left + column];
                product += pixel * pattern[row * template_side + column];
                energy += pixel * pixel;
            }
        scores[point * side * side + shift] = product / sqrt(energy);
    }
}
