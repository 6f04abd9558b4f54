/* The counterpart of amd.inc for an NVIDIA card. */

#define INLINE static __device__ __forceinline__
#ifdef RESIDENT_BLOCKS /* that the registers of a multiprocessor must hold */
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, RESIDENT_BLOCKS)
#else
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#endif
#define SHARED __shared__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#define __builtin_fmaf fmaf
#define math_f32(name) name##f
#define math_f64(name) name
#define __builtin_huge_valf() __int_as_float(0x7f800000)
#define __builtin_huge_val() __longlong_as_double(0x7ff0000000000000LL)

INLINE unsigned thread_id(void) { return threadIdx.x; }

INLINE unsigned fresh_thread_id(void) {
  unsigned id;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(id));
  return id;
}

INLINE unsigned block_id(void) { return blockIdx.x; }

INLINE unsigned shuffle_xor(unsigned word, unsigned mask) { return __shfl_xor_sync(~0U, word, (int)mask); }

INLINE unsigned long long ballot(unsigned vote) { return __ballot_sync(~0U, vote); }

INLINE void wave_barrier(void) { __syncwarp(); }

INLINE unsigned count_ones(unsigned word) { return __popc(word); }

INLINE void barrier(void) { __syncthreads(); }

INLINE void finish_stores(void) {}

INLINE void device_fence(void) { __threadfence(); }

INLINE unsigned count_up(unsigned *counter) { return atomicAdd(counter, 1U); }

INLINE void post(volatile unsigned long long *to, unsigned long long word) { *to = word; }

INLINE unsigned long long peek(const volatile unsigned long long *from) { return *from; }

INLINE void prefetch(const char *address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

/* ptxas 13.0 takes a 16-bit negation not to overflow, and so widens -(-32768) to +32768. Other ops can be
 * simplified to one. A zero that it cannot see through makes it extend the sign again. */
INLINE short wrapped_short(short a) { return (short)(a ^ (short)blockIdx.y); }

INLINE unsigned multiply_high(unsigned a, unsigned b) { return __umulhi(a, b); }

INLINE unsigned funnel_shift(unsigned low, unsigned high, unsigned bits) {
  return __funnelshift_r(low, high, bits);
}

INLINE float f32_of_f16(unsigned short bits) {
  float a;
  asm("cvt.f32.f16 %0, %1;" : "=f"(a) : "h"(bits));
  return a;
}

INLINE unsigned short f16_of_f32(float a) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(a));
  return bits;
}

#define LOADS_AT_ANY_ADDRESS 0

/* Converting an integer is slow, so the bytes are read as subnormal float16. */
#define BYTE_FACTOR 16777216.0F
INLINE void floats_of_bytes(unsigned word, float *out) {
  UNROLL for (int i = 0; i < 2; i++) asm(
      "{.reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}" :
      "=f"(out[i]), "=f"(out[i + 2]) : "r"(word >> 8 * i & 0x00ff00ffU));
}

INLINE float quick_reciprocal(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

/* The steps of the card's own division, which calls a long routine for extreme operands and also for a
 * dividend of 0. Here that stays on the quick way, and the reciprocal of a scalar is taken once. */
INLINE float rounded_divide(float a, float b) {
  const float rough = quick_reciprocal(b), reciprocal = fmaf(rough, fmaf(-b, rough, 1.0F), rough);
  const float first = a * reciprocal, quotient = fmaf(fmaf(-b, first, a), reciprocal, first);
  const bool is_tiny = 2 * __float_as_uint(a) - 1 < 2 * __float_as_uint(0x1p-60F);
  if (is_tiny | !(fabsf(b) < 0x1p60F) | !(fabsf(quotient) < 0x1p120F)) return a / b;
  return copysignf(quotient, first);
}

INLINE float quick_exp2(float a) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

#if __CUDA_ARCH__ >= 800
INLINE float max_or_nan(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

INLINE float min_or_nan(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

#define HAS_PAIR_CONVERSIONS

INLINE unsigned pair_f16(float low, float high) {
  unsigned word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

INLINE unsigned pair_bf16(float low, float high) {
  unsigned word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}
#else
INLINE float max_or_nan(float a, float b) { return a != a || b != b ? a + b : fmaxf(a, b); }

INLINE float min_or_nan(float a, float b) { return a != a || b != b ? a + b : fminf(a, b); }
#endif
