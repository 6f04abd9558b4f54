/* What device code needs of an AMD card, on compiler builtins alone. WAVE is the wave size. */

#define INLINE static inline __attribute__((device, always_inline))
#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void
#define SHARED static __attribute__((shared))
/* Given plain "unroll", ROCm 5's LLVM unrolls a helper's loop by eight before inlining reveals its count, and
 * then never again, which leaves the arrays that it indexes in scratch memory. */
#define UNROLL _Pragma("clang loop unroll(full)")
#define NO_UNROLL _Pragma("nounroll")

/* The device library's functions, which amd_math.inc declares. */
#define IMPORT extern "C" __attribute__((device, const))
#define math_f32(name) __ocml_##name##_f32
#define math_f64(name) __ocml_##name##_f64

/* The hipRTC of ROCm 5 links a float32 square root that can be a unit off, whatever the options say. The sign
 * of an exact residual tells whether a neighbour is nearer. Small arguments are scaled so that it is exact.
 */
#if defined(__AMDGCN__) && __clang_major__ < 18
#define __ocml_sqrt_f32 rounded_sqrt
extern "C" inline __attribute__((device, always_inline)) float rounded_sqrt(float a) {
  const bool small = a < 0x1p-96F;
  const float x = small ? a * 0x1p32F : a, root = __builtin_amdgcn_sqrtf(x);
  const float below = __builtin_bit_cast(float, __builtin_bit_cast(unsigned, root) - 1);
  const float above = __builtin_bit_cast(float, __builtin_bit_cast(unsigned, root) + 1);
  float nearest = __builtin_fmaf(-below, root, x) <= 0 ? below : root;
  nearest = __builtin_fmaf(-above, root, x) > 0 ? above : nearest;
  return x == 0 || x == __builtin_inff() ? x : small ? nearest * 0x1p-16F : nearest;
}
#endif

INLINE unsigned thread_id(void) { return __builtin_amdgcn_workitem_id_x(); }

/* The same, but what follows from it is worked out on the spot, and not kept in registers around a loop. */
INLINE unsigned fresh_thread_id(void) {
  unsigned id = thread_id();
#ifdef __AMDGCN__
  __asm__ volatile("" : "+v"(id));
#endif
  return id;
}

INLINE unsigned block_id(void) { return __builtin_amdgcn_workgroup_id_x(); }

/* The word of the lane whose number differs from this one's by the bits of mask. Blocks are one-dimensional
 * and made of whole waves, so the low bits of the thread's id are its lane. */
INLINE unsigned shuffle_xor(unsigned word, unsigned mask) {
  return (unsigned)__builtin_amdgcn_ds_bpermute((int)(((thread_id() ^ mask) & (WAVE - 1)) << 2), (int)word);
}

/* A bit for each lane of the wave whose vote is not zero. */
INLINE unsigned long long ballot(unsigned vote) {
#ifdef __AMDGCN__
  return __builtin_amdgcn_uicmp(vote, 0, 33); /* "not equal"; ROCm 5's compiler has no builtin for ballots */
#else
  return __builtin_amdgcn_ballot_w64(vote);
#endif
}

/* As barrier, among the lanes of one wave and for LDS alone. */
INLINE void wave_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

INLINE unsigned count_ones(unsigned word) { return (unsigned)__builtin_popcount(word); }

INLINE void barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/* Waits until this wave's stores have left its compute unit, so that after a barrier another wave's
 * device_fence covers them. A barrier does that by itself on RDNA, but with ROCm 6 not on gfx90a and gfx942.
 */
INLINE void finish_stores(void) {
#if defined(__AMDGCN__) && WAVE == 64
  __builtin_amdgcn_s_waitcnt(0);
#endif
}

/* Orders this thread's accesses to global memory for the whole card. */
INLINE void device_fence(void) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }

/* Adds one and returns the old count. */
INLINE unsigned count_up(unsigned *counter) { return __atomic_fetch_add(counter, 1U, __ATOMIC_RELAXED); }

/* A word by which running blocks talk to each other. It moves whole, and orders nothing else. */
INLINE void post(unsigned long long *to, unsigned long long word) {
  __atomic_store_n(to, word, __ATOMIC_RELAXED);
}

INLINE unsigned long long peek(const unsigned long long *from) {
  return __atomic_load_n(from, __ATOMIC_RELAXED);
}

/* A hint to bring an address into the shared cache. These cards have no such instruction. */
INLINE void prefetch(const char *address) {}

INLINE short wrapped_short(short a) { return a; }

INLINE unsigned multiply_high(unsigned a, unsigned b) { return (unsigned)((unsigned long long)a * b >> 32); }

INLINE float f32_of_f16(unsigned short bits) {
  _Float16 half;
  __builtin_memcpy(&half, &bits, 2);
  return (float)half;
}

INLINE unsigned short f16_of_f32(float a) {
#ifdef __AMDGCN__
  /* Hides where a came from. ROCm 6.3 converts a product as v_fma_mixlo_f16(x, y, +0), which loses a -0. */
  __asm__("" : "+v"(a));
#endif
  _Float16 half = (_Float16)a;
  unsigned short bits;
  __builtin_memcpy(&bits, &half, 2);
  return bits;
}

#define LOADS_AT_ANY_ADDRESS 1

/* A word's four unsigned bytes, each over BYTE_FACTOR. One instruction converts any of them, unless the
 * compiler sees how the word was made. */
#define BYTE_FACTOR 1.0F
INLINE void floats_of_bytes(unsigned word, float *out) {
#ifdef __AMDGCN__
  __asm__("" : "+v"(word));
#endif
  UNROLL for (int i = 0; i < 4; i++) out[i] = (float)(word >> 8 * i & 255);
}

/* One instruction each, good to about one unit in the last place away from the subnormals. */
INLINE float quick_reciprocal(float a) { return __builtin_amdgcn_rcpf(a); }

IMPORT float __ocml_native_exp2_f32(float);
INLINE float quick_exp2(float a) { return __ocml_native_exp2_f32(a); }

INLINE float rounded_divide(float a, float b) { return a / b; }

/* The larger and the smaller number, or NaN if either is. The order of the two does not matter. */
INLINE float max_or_nan(float a, float b) {
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : __builtin_fmaxf(a, b);
}

INLINE float min_or_nan(float a, float b) {
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : __builtin_fminf(a, b);
}

/* The word that starts `bits` bits, fewer than 32, into the pair. */
INLINE unsigned funnel_shift(unsigned low, unsigned high, unsigned bits) {
  return (unsigned)(((unsigned long long)high << 32 | low) >> (bits & 31));
}
