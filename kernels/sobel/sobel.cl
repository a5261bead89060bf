// Edge strength of an 8-bit grey image. Pixels past the border repeat it.
kernel void sobel(global uchar *restrict edges, global const uchar *restrict image, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    global const uchar *above = image + max(y - 1, 0) * width;
    global const uchar *here = image + y * width;
    global const uchar *below = image + min(y + 1, height - 1) * width;
    int left = max(x - 1, 0), right = min(x + 1, width - 1);

    int dx = above[right] + 2 * here[right] + below[right] - above[left] - 2 * here[left] - below[left];
    int dy = below[left] + 2 * below[x] + below[right] - above[left] - 2 * above[x] - above[right];
    edges[y * width + x] = convert_uchar_sat((abs(dx) + abs(dy)) / 2);
}
