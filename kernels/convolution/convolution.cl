// A square filter over an image whose edge pixels repeat.
kernel void convolution(global float *out, global const float *image, constant float *weights,
                        int radius, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, height - 1) * width;
        for (int dx = -radius; dx <= radius; dx++)
            sum += *weights++ * image[row + clamp(x + dx, 0, width - 1)];
    }
    out[y * width + x] = sum;
}
