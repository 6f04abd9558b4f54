/* Runs sorting networks. See routines/network_sort.h. */
#include "backend/cpu/simd/vector.h"

#define TEMPLATE "backend/cpu/simd/networks.inc"
#include "backend/kernel/each_type.inc"

/* A network's steps for each element grow with the row, while those of the other sorts hardly do. Only
 * AVX-512 has a minimum of 64-bit integers, and the baseline lacks most others too. */
void VARIANT(wvi_add_networks)(wvi_cpu_loops *loops) {
#define ADD(type, longest) loops->networks[dtype_##type] = (wvi_network_loops){longest, sort_##type}
  ADD(f32, WIDE ? 4096 : 1024);
  ADD(f64, WIDE ? 2048 : 256);
#if WIDE
  ADD(i8, 256), ADD(u8, 256);
  ADD(i16, 1024), ADD(u16, 1024);
  ADD(i32, 2048), ADD(u32, 2048);
  ADD(i64, VECTOR_BYTES == 64 ? 512 : 128), ADD(u64, VECTOR_BYTES == 64 ? 512 : 128);
#endif
}
