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
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) ((void)(*(address) = (value)))
#define always_inline noinline /* which compiles several times faster */
#define __global__
#define __device__

/* What compiler.c puts in place of attributes. */
#define HIPSIM_LDS __attribute__((section("lds")))
#define HIPSIM_SAME(text) text
#define HIPSIM_BOUNDS(least, most) const unsigned hipsim_bounds[2] = {least, most};

/* One thread runs at a time, so an atomic is a plain update. To make a loop go round as it would with rivals,
 * every other weak compare-and-swap fails. */
#define __hip_atomic_fetch_add(at, value, order, scope) (*(at) += (value))
#define __hip_atomic_fetch_max(at, value, order, scope) (*(at) = *(at) < (value) ? (value) : *(at))
#define __hip_atomic_fetch_min(at, value, order, scope) (*(at) = *(at) > (value) ? (value) : *(at))
#define __hip_atomic_compare_exchange_weak(at, seen, wanted, success, failure, scope)                        \
  (++hipsim_swaps % 2 == 0 && __atomic_compare_exchange_n(at, seen, wanted, 0, success, failure))
static unsigned hipsim_swaps __attribute__((unused));
