/* The counterpart of atomics_amd.inc for an NVIDIA card. */

#define atomic_read(at) __ldcg(at)
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define atomic_min atomicMin
#define atomic_add_f32 atomicAdd
#define atomic_add_f64 atomicAdd

#define compare_and_swap(at, seen, wanted) found_as_seen(seen, atomicCAS(at, *(seen), wanted))

template <typename word> INLINE bool found_as_seen(word *seen, word found) {
  const bool same = found == *seen;
  *seen = found;
  return same;
}
