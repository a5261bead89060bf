// The orbit is chaotic, so only unfused arithmetic gives the same picture on every device.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global int *iterations, float left, float top, float step, int limit, int side)
{
    int col = get_global_id(0), row = get_global_id(1);
    if (col >= side || row >= side)
        return;

    float cx = left + col * step, cy = top + row * step;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0f) {
        float next_x = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next_x;
        count++;
    }
    iterations[row * side + col] = count;
}
