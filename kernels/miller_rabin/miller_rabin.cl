// With these witnesses the test is exact below 4,759,123,141.
constant uint WITNESSES[] = {2, 7, 61};

// Kept out of line: a 64-bit remainder is some hundred instructions on a GPU.
__attribute__((noinline)) static uint multiply_mod(uint a, uint b, uint modulus)
{
    return (ulong)a * b % modulus;
}

static uint power_mod(uint base, uint exponent, uint modulus)
{
    uint result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = multiply_mod(result, base, modulus);
        base = multiply_mod(base, base, modulus);
    }
    return result;
}

static bool is_prime(uint n)
{
    uint odd = n - 1, twos = 0;
    for (; odd % 2 == 0; odd /= 2)
        twos++;

    for (int i = 0; i < 3; i++) {
        uint x = power_mod(WITNESSES[i], odd, n);
        if (x == 1)
            continue;
        for (uint k = 1; k < twos && x != n - 1; k++)
            x = multiply_mod(x, x, n);
        if (x != n - 1)
            return false;
    }
    return true;
}

// Candidates are odd and greater than every witness.
kernel void miller_rabin(global uchar *prime, global const uint *candidates, uint n)
{
    size_t i = get_global_id(0);
    if (i < n)
        prime[i] = is_prime(candidates[i]);
}
