/* The counterpart of atomics_amd.inc for an NVIDIA card. */

#define atomic_read(at) __ldcg(at)

/* NVRTC compiles atomicAdd and its kin to instructions that send the old value back, even if nothing uses it.
 */
#define REDUCTION(name, type, instruction, constraint)                                                       \
  INLINE void name(type *at, type value) {                                                                   \
    asm volatile("red.global." instruction " [%0], %1;" ::"l"(__cvta_generic_to_global(at)),                 \
                 constraint(value)                                                                           \
                 : "memory");                                                                                \
  }
REDUCTION(atomic_add, u32, "add.u32", "r")
REDUCTION(atomic_add, u64, "add.u64", "l")
REDUCTION(atomic_add_f32, f32, "add.f32", "f")
REDUCTION(atomic_add_f64, f64, "add.f64", "d")
REDUCTION(atomic_max, i32, "max.s32", "r")
REDUCTION(atomic_max, u32, "max.u32", "r")
REDUCTION(atomic_max, i64, "max.s64", "l")
REDUCTION(atomic_max, u64, "max.u64", "l")
REDUCTION(atomic_min, i32, "min.s32", "r")
REDUCTION(atomic_min, u32, "min.u32", "r")
REDUCTION(atomic_min, i64, "min.s64", "l")
REDUCTION(atomic_min, u64, "min.u64", "l")

#define compare_and_swap(at, seen, wanted) found_as_seen(seen, atomicCAS(at, *(seen), wanted))

template <typename word> INLINE bool found_as_seen(word *seen, word found) {
  const bool same = found == *seen;
  *seen = found;
  return same;
}
