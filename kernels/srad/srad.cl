// The coefficients of speckle-reducing anisotropic diffusion, and the four differences that they weigh.
// `before` and `after` give each row's or column's neighbours. `noise` is the speckle's squared scale.
kernel void srad(global float *coefficients, global float *differences, global const float *image,
                 global const int *before, global const int *after, float noise, int side)
{
    int pixel = get_global_id(0), pixels = side * side;
    if (pixel >= pixels)
        return;

    int row = pixel / side, column = pixel % side;
    float here = image[pixel];
    float north = image[before[row] * side + column] - here, south = image[after[row] * side + column] - here;
    float west = image[row * side + before[column]] - here, east = image[row * side + after[column]] - here;

    float gradient = (north * north + south * south + west * west + east * east) / (here * here);
    float laplacian = (north + south + west + east) / here;
    float mean = 1.0f + 0.25f * laplacian;
    float variation = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (mean * mean);
    float excess = (variation - noise) / (noise * (1.0f + noise));

    coefficients[pixel] = clamp(1.0f / (1.0f + excess), 0.0f, 1.0f);
    differences[pixel] = north;
    differences[pixels + pixel] = south;
    differences[2 * pixels + pixel] = west;
    differences[3 * pixels + pixel] = east;
}
