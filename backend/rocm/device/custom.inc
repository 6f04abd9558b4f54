/* What a user's kernel may rely on, as include/weave/custom.h lists it. WVI_THREADS is the block's size. For
 * an array x, the writer defines x_type, x_ndim, wvi_load_x, wvi_store_x and wvi_loc_x. */

/* Names that a user may well want. */
#undef U
#undef R
#undef BITS
#undef FN
#undef REAL_FN
#undef MATH
#undef JOIN
#undef WIDE

#ifndef __CUDACC_RTC__
typedef struct {
  unsigned x, y, z;
} wvi_dim3;

INLINE wvi_dim3 wvi_along_x(unsigned x, unsigned rest) {
  const wvi_dim3 all = {x, rest, rest};
  return all;
}

#define threadIdx wvi_along_x(thread_id(), 0)
#define blockIdx wvi_along_x(block_id(), 0)
#define blockDim wvi_along_x(WVI_THREADS, 1)
#define gridDim wvi_along_x(wvi_args.wvi_blocks, 1)
#define warpSize WAVE
#undef __device__
#undef __forceinline__
#undef __shared__
#define __device__ __attribute__((device))
#define __forceinline__ __attribute__((always_inline))
#define __shared__ SHARED
#define __syncthreads() barrier()
#define atomicAdd(pointer, value)                                                                            \
  __hip_atomic_fetch_add(pointer, value, __ATOMIC_RELAXED, 4 /* the whole card */)
#define rsqrtf(a) (1 / sqrtf(a))
#define rsqrt(a) (1 / sqrt(a))
#endif

#undef INFINITY
#undef NAN
#define INFINITY __builtin_huge_valf()
#define NAN f32_of_bits(0x7fc00000)

INLINE f32 f32_of_bf16(u16 bits) { return f32_of_bits((u32)bits << 16); }
INLINE u16 bf16_of_f32(f32 a) { return (u16)pair_bf16(a, 0); }
#define wvi_as_it_is(value) (value)
#define wvi_truth(value) ((value) != 0)

INLINE i64 wvi_grid_rank(void) { return (i64)grid_rank(WVI_THREADS); }

INLINE i64 wvi_strided_loc(i64 elem, const extent *extents, int rank, const idx *strides) {
  return elem_to_loc((idx)elem, extents, rank, strides, ~0U);
}

#define grid_rank() wvi_grid_rank()
#define grid_size() ((i64)wvi_args.wvi_blocks * WVI_THREADS)
#define elem_to_loc(array, elem) wvi_loc_##array(elem)
#define load(array, loc) wvi_load_##array(array[loc])
#define store(array, loc, value) ((void)(array[loc] = wvi_store_##array(value)))

/* custom_fold.inc defines these for each type. C, which the tests compile device code as, has no overloads.
 */
enum { WVI_SUM, WVI_MAX, WVI_MIN };
#ifdef __cplusplus
#define WVI_FOR(name, type) name
#define wvi_typed(name, v) name
#else
#define WVI_FOR_NOW(name, type) name##_##type
#define WVI_FOR(name, type) WVI_FOR_NOW(name, type)
#define wvi_typed(name, v)                                                                                   \
  _Generic((v) + 0, i32                                                                                      \
           : name##_i32, u32                                                                                 \
           : name##_u32, i64                                                                                 \
           : name##_i64, u64                                                                                 \
           : name##_u64, f32                                                                                 \
           : name##_f32, f64                                                                                 \
           : name##_f64)
#endif

#define wave_xor(v, mask) wvi_typed(wvi_wave_xor, v)(v, mask)
#define wave_sum(v) wvi_typed(wvi_wave_fold, v)(v, WVI_SUM)
#define wave_max(v) wvi_typed(wvi_wave_fold, v)(v, WVI_MAX)
#define wave_min(v) wvi_typed(wvi_wave_fold, v)(v, WVI_MIN)
#define block_sum(v) wvi_typed(wvi_block_fold, v)(v, WVI_SUM)
#define block_max(v) wvi_typed(wvi_block_fold, v)(v, WVI_MAX)
#define block_min(v) wvi_typed(wvi_block_fold, v)(v, WVI_MIN)
