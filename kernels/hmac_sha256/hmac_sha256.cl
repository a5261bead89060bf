constant uint ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};
constant uint INITIAL_STATE[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

#define KEY_WORDS 16
#define MESSAGE_WORDS 12
#define ROTR(x, n) rotate(x, 32u - (n))
#define INLINE static inline __attribute__((always_inline))

INLINE uint swap_bytes(uint x)
{
    return as_uint(as_uchar4(x).wzyx);
}

INLINE void compress(uint *state, uint *w)
{
    uint a = state[0], b = state[1], c = state[2], d = state[3];
    uint e = state[4], f = state[5], g = state[6], h = state[7];
    #pragma unroll
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint x = w[(i - 15) & 15], y = w[(i - 2) & 15];
            w[i & 15] += w[(i - 7) & 15] + (ROTR(x, 7) ^ ROTR(x, 18) ^ (x >> 3))
                       + (ROTR(y, 17) ^ ROTR(y, 19) ^ (y >> 10));
        }
        uint t1 = h + (ROTR(e, 6) ^ ROTR(e, 11) ^ ROTR(e, 25)) + bitselect(g, f, e)
                + ROUND_CONSTANTS[i] + w[i & 15];
        uint t2 = (ROTR(a, 2) ^ ROTR(a, 13) ^ ROTR(a, 22)) + bitselect(a, b, a ^ c);
        h = g; g = f; f = e; e = d + t1;
        d = c; c = b; b = a; a = t1 + t2;
    }
    state[0] += a; state[1] += b; state[2] += c; state[3] += d;
    state[4] += e; state[5] += f; state[6] += g; state[7] += h;
}

// SHA-256 of the masked key followed by a text short enough to share a block with the padding.
INLINE void keyed_hash(uint *state, const uint *key, uint mask, const uint *text, int words)
{
    uint block[16];
    #pragma unroll
    for (int i = 0; i < 8; i++)
        state[i] = INITIAL_STATE[i];
    #pragma unroll
    for (int i = 0; i < 16; i++)
        block[i] = key[i] ^ mask;
    compress(state, block);

    #pragma unroll
    for (int i = 0; i < 16; i++)
        block[i] = i < words ? text[i] : 0;
    block[words] = 0x80000000;
    block[15] = 32 * (KEY_WORDS + words);
    compress(state, block);
}

// HMAC-SHA-256 of one 48-byte message under one 64-byte key per work-item.
kernel void hmac_sha256(global uint *digests, global const uint *keys, global const uint *messages, uint n)
{
    size_t item = get_global_id(0);
    if (item >= n)
        return;

    uint key[KEY_WORDS], message[MESSAGE_WORDS], inner[8], outer[8];
    #pragma unroll
    for (int i = 0; i < KEY_WORDS; i++)
        key[i] = swap_bytes(keys[item * KEY_WORDS + i]);
    #pragma unroll
    for (int i = 0; i < MESSAGE_WORDS; i++)
        message[i] = swap_bytes(messages[item * MESSAGE_WORDS + i]);

    keyed_hash(inner, key, 0x36363636, message, MESSAGE_WORDS);
    keyed_hash(outer, key, 0x5c5c5c5c, inner, 8);

    #pragma unroll
    for (int i = 0; i < 8; i++)
        digests[item * 8 + i] = swap_bytes(outer[i]);
}
