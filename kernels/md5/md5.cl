constant uint SINES[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};
constant uint SHIFTS[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};

#define BLOCKS 4
#define MESSAGE_WORDS 60

static inline __attribute__((always_inline)) uint4 compress(uint4 state, const uint *w)
{
    uint a = state.x, b = state.y, c = state.z, d = state.w;
    #pragma unroll
    for (int i = 0; i < 64; i++) {
        uint mixed = i < 16 ? bitselect(d, c, b) + w[i]
                   : i < 32 ? bitselect(c, b, d) + w[(5 * i + 1) % 16]
                   : i < 48 ? (b ^ c ^ d) + w[(3 * i + 5) % 16]
                            : (c ^ (b | ~d)) + w[7 * i % 16];
        uint next = b + rotate(a + mixed + SINES[i], SHIFTS[i / 16][i % 4]);
        a = d; d = c; c = b; b = next;
    }
    return state + (uint4)(a, b, c, d);
}

// MD5 of one 240-byte message per work-item.
kernel void md5(global uint4 *digests, global const uint *messages, uint n)
{
    size_t item = get_global_id(0);
    if (item >= n)
        return;

    uint padded[16 * BLOCKS] = {[MESSAGE_WORDS] = 0x80, [16 * BLOCKS - 2] = 32 * MESSAGE_WORDS};
    #pragma unroll
    for (int i = 0; i < MESSAGE_WORDS; i++)
        padded[i] = messages[item * MESSAGE_WORDS + i];

    uint4 state = (uint4)(0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476);
    #pragma unroll
    for (int block = 0; block < BLOCKS; block++)
        state = compress(state, padded + 16 * block);
    digests[item] = state;
}
