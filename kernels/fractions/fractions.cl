// Euclid's algorithm, in 32 bits as soon as the numbers fit.
static ulong gcd(ulong a, ulong b)
{
    while (b != 0 && (a | b) >> 32) {
        ulong rest = a % b;
        a = b;
        b = rest;
    }
    if (b == 0)
        return a;

    uint x = a, y = b;
    while (y != 0) {
        uint rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

// Sums of two fractions in lowest terms. A fraction is (numerator, denominator).
kernel void fractions(global ulong2 *sums, global const uint2 *left, global const uint2 *right, uint n)
{
    uint i = get_global_id(0);
    if (i >= n)
        return;

    uint2 p = left[i], q = right[i];
    ulong2 sum = (ulong2)((ulong)p.x * q.y + (ulong)q.x * p.y, (ulong)p.y * q.y);
    sums[i] = sum / gcd(sum.x, sum.y);
}
