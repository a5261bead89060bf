#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ID (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
#define INDEX (ID.x + get_global_size(0) * (ID.y + get_global_size(1) * ID.z))

#define MOVES(kind, axes, suffix, type)                                                     \
    kernel void read##suffix##_##kind(read_only image##kind##_t image, global type *out) {  \
        out[INDEX] = read_image##suffix(image, ID.axes);                                    \
    }                                                                                       \
    kernel void write##suffix##_##kind(write_only image##kind##_t image, global type *in) { \
        write_image##suffix(image, ID.axes, in[INDEX]);                                     \
    }
#define ALL(kind, axes)                                                                           \
    MOVES(kind, axes, f, float4)                                                                  \
    kernel void sample_##kind(read_only image##kind##_t image, sampler_t s, global float4 *at) { \
        at[ID.x] = read_imagef(image, s, at[ID.x].axes);                                          \
    }

ALL(1d, x)
ALL(2d, xy)
ALL(3d, xyzw)
ALL(1d_array, xy)
ALL(2d_array, xyzw)
MOVES(1d_buffer, x, f, float4)
MOVES(2d, xy, i, int4)
MOVES(2d, xy, ui, uint4)
#if defined(__GFX8__) || defined(__GFX9__)  // for older chips, clang 19 never finishes
MOVES(2d, xy, h, half4)
#endif

kernel void describe(read_only image3d_t volume, read_only image2d_array_t layers, global int *out) {
    vstore4(get_image_dim(volume), 0, out);
    out[4] = get_image_array_size(layers);
    out[5] = get_image_channel_order(layers) == CLK_BGRA;
    out[6] = get_image_channel_data_type(layers) == CLK_UNORM_INT8;
}

// As in samples of AMD's APP SDK, the filter is linear although the texels are integers.
kernel void edges(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    uint4 left = read_imageui(in, s, ID.xy - (int2)(1, 0)), right = read_imageui(in, s, ID.xy + (int2)(1, 0));
    write_imageui(out, ID.xy, abs_diff(left, right));
}
