/* Goes before each kernel's source: AMD's compiler builtins, for a host C compiler. */
#include "device.h"

#define __builtin_amdgcn_workitem_id_x() hipsim_thread_id
#define __builtin_amdgcn_workgroup_id_x() hipsim_block_id
#define __builtin_amdgcn_s_barrier() hipsim_barrier()
#define __builtin_amdgcn_wave_barrier() ((void)hipsim_ballot(0))
#define __builtin_amdgcn_fence(order, scope) ((void)0) /* one thread runs at a time */
#define __builtin_amdgcn_ds_bpermute(address, word) ((int)hipsim_shuffle((unsigned)(address) >> 2, word))
#define __builtin_amdgcn_ballot_w32(vote) ((unsigned)hipsim_ballot(!!(vote)))
#define __builtin_amdgcn_ballot_w64(vote) hipsim_ballot(!!(vote))
#define __builtin_amdgcn_alignbit(high, low, shift)                                                          \
  ((unsigned)(((unsigned long long)(high) << 32 | (unsigned)(low)) >> ((shift)&31)))
#define __builtin_amdgcn_rcpf(a) hipsim_reciprocal(a)
#define __builtin_amdgcn_exp2f(a) hipsim_exp2(a)
#define HIPSIM_MATRIX(wave_size, held, brain, a, b, sums)                                                    \
  ({                                                                                                         \
    _Static_assert(sizeof(a) == 2 * (held) && sizeof(sums) == 1024 / (wave_size),                            \
                   "operands of another size");                                                              \
    __typeof__(sums) result = sums;                                                                          \
    hipsim_matrix_share(wave_size, held, &(a), &(b));                                                        \
    hipsim_ballot(0);                                                                                        \
    hipsim_matrix_multiply(held, brain, (float *)&result);                                                   \
    hipsim_ballot(0);                                                                                        \
    result;                                                                                                  \
  })
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, ...) HIPSIM_MATRIX(64, 4, 0, a, b, sums)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, ...) HIPSIM_MATRIX(64, 4, 1, a, b, sums)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums) HIPSIM_MATRIX(32, 16, 0, a, b, sums)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, sums) HIPSIM_MATRIX(32, 16, 1, a, b, sums)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sums) HIPSIM_MATRIX(32, 8, 0, a, b, sums)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, sums) HIPSIM_MATRIX(32, 8, 1, a, b, sums)
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) ((void)(*(address) = (value)))
#define __hip_atomic_load(at, order, scope) (*(at))
#define __hip_atomic_fetch_add(address, value, order, scope)                                                 \
  ({                                                                                                         \
    __auto_type hipsim_at = (address);                                                                       \
    __auto_type hipsim_old = *hipsim_at;                                                                     \
    *hipsim_at += (value);                                                                                   \
    hipsim_old;                                                                                              \
  })
#define always_inline noinline /* which compiles several times faster */
#define __global__
#define __device__

/* What compiler.c puts in place of attributes. */
#define HIPSIM_LDS __attribute__((section("lds")))
#define HIPSIM_SAME(text) text
#define HIPSIM_QUOTE(text) #text
#define HIPSIM_TEXT(macro) HIPSIM_QUOTE(macro)
#define HIPSIM_BOUNDS(least, most) const unsigned hipsim_bounds[2] = {least, most};

/* One thread runs at a time, so an atomic is a plain update. To make a loop go round as it would with rivals,
 * every other weak compare-and-swap fails. */
#define __hip_atomic_fetch_max(at, value, order, scope) (*(at) = *(at) < (value) ? (value) : *(at))
#define __hip_atomic_fetch_min(at, value, order, scope) (*(at) = *(at) > (value) ? (value) : *(at))
#define __hip_atomic_compare_exchange_weak(at, seen, wanted, success, failure, scope)                        \
  (++hipsim_swaps % 2 == 0 && __atomic_compare_exchange_n(at, seen, wanted, 0, success, failure))
static unsigned hipsim_swaps __attribute__((unused));
