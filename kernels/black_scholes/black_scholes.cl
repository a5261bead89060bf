static float normal_cdf(float x)
{
    return 0.5f * erfc(-x * M_SQRT1_2_F);
}

// Prices of European call and put options.
kernel void black_scholes(global float *call, global float *put, global const float *spot,
                          global const float *strike, global const float *years, float rate,
                          float volatility, uint n)
{
    size_t i = get_global_id(0);
    if (i >= n)
        return;

    float s = spot[i], k = strike[i], t = years[i];
    float spread = volatility * sqrt(t);
    float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float d2 = d1 - spread;
    float discounted = k * exp(-rate * t);
    float price = s * normal_cdf(d1) - discounted * normal_cdf(d2);
    call[i] = price;
    put[i] = price - s + discounted;
}
