/* Atomics on global memory, for the whole card, that order nothing else. Those on integers take 32 or 64
 * bits. */

#define AGENT_SCOPE 4
#define atomic_read(at) __hip_atomic_load(at, __ATOMIC_RELAXED, AGENT_SCOPE)
#define atomic_add(at, value) __hip_atomic_fetch_add(at, value, __ATOMIC_RELAXED, AGENT_SCOPE)
#define atomic_max(at, value) __hip_atomic_fetch_max(at, value, __ATOMIC_RELAXED, AGENT_SCOPE)
#define atomic_min(at, value) __hip_atomic_fetch_min(at, value, __ATOMIC_RELAXED, AGENT_SCOPE)

/* Whether it stored; if not, `seen` is what was there. It may fail for no reason. */
#define compare_and_swap(at, seen, wanted)                                                                   \
  __hip_atomic_compare_exchange_weak(at, seen, wanted, __ATOMIC_RELAXED, __ATOMIC_RELAXED, AGENT_SCOPE)

/* The compiler makes a loop of an atomic_add of floats, since the instructions do nothing on fine-grained
 * memory. The card's own memory is coarse-grained. */
#define GLOBAL(type, at) ((__attribute__((address_space(1))) type *)(at))
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define atomic_add_f64(at, value) __builtin_amdgcn_global_atomic_fadd_f64(GLOBAL(double, at), value)
#else
#define atomic_add_f64 atomic_add
#endif
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__) || defined(__GFX11__) ||               \
    defined(__GFX12__)
#define atomic_add_f32(at, value) __builtin_amdgcn_global_atomic_fadd_f32(GLOBAL(float, at), value)
#else
#define atomic_add_f32 atomic_add
#endif
