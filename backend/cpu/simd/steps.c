/* A loop for each op and type, which the compiler vectorises from the op's scalar form. */
#include "backend/cpu/simd/vector.h"

#define TEMPLATE "backend/kernel/forms.inc"
#include "backend/kernel/each_type.inc"

/* A vector of the narrower of two types. */
#define LANES_OF(A, B) (sizeof(A) < sizeof(B) ? LANES(A) : LANES(B))

/* Defines a wvi_loop from an expression in a[i], b[i] and c[i]. */
#define LANE_LOOP(name, Out, A, B, C, lanes, expression)                                                     \
  BLOCK_LOOP(name, Out, A, B, C, lanes, EACH_LANE(i, lanes) to[i] = (expression))

#define TEMPLATE "backend/cpu/simd/steps.inc"
#include "backend/kernel/each_type.inc"

LANE_LOOP(cast_odd_f64, f32, f64, f64, f64, LANES(f32), odd_from_f64(a[i]))
LANE_LOOP(cast_odd_i64, f32, i64, i64, i64, LANES(f32), odd_from_i64(a[i]))
LANE_LOOP(cast_odd_u64, f32, u64, u64, u64, LANES(f32), odd_from_u64(a[i]))

LANE_LOOP(unit_scale_f32, f32, f32, f32, f32, LANES(f32), op_unit_scale_f32(a[i]))
LANE_LOOP(unit_scale_f64, f64, f64, f64, f64, LANES(f64), op_unit_scale_f64(a[i]))
LANE_LOOP(threefry, u64, u64, u64, u64, LANES(u64), op_threefry_u64(a[i], b[i]))
LANE_LOOP(log_f32, f32, f32, f32, f32, LANES(f32), op_plain_log_f32(a[i]))
LANE_LOOP(log_f64, f64, f64, f64, f64, LANES(f64), op_plain_log_f64(a[i]))
LANE_LOOP(sin_f32, f32, f32, f32, f32, LANES(f32), op_plain_sin_f32(a[i]))
LANE_LOOP(sin_f64, f64, f64, f64, f64, LANES(f64), op_plain_sin_f64(a[i]))

BLOCK_LOOP(widen_bf16, f32, u16, u16, u16, LANES(f32), store_f32(to, load_bf16(a)))
BLOCK_LOOP(round_bf16, f32, f32, f32, f32, LANES(f32), store_f32(to, narrow_bf16(load_f32(a))))
BLOCK_LOOP(pack_bf16, u16, f32, f32, f32, LANES(u16),
           store_f32(to, upper_halves(nearest_bf16_lanes(load_f32(a)),
                                      nearest_bf16_lanes(load_f32(a + LANES(f32))))))
BLOCK_LOOP(widen_f16, f32, u16, u16, u16, LANES(f32), store_f32(to, load_f16(a)))
BLOCK_LOOP(round_f16, f32, f32, f32, f32, LANES(f32), store_f32(to, narrow_f16(load_f32(a))))
BLOCK_LOOP(pack_f16, u16, f32, f32, f32, LANES(f32), store_f16(to, load_f32(a)))

void VARIANT(wvi_add_steps)(wvi_cpu_loops *loops) {
#define ADD(type) add_steps_##type(loops);
  EACH_TYPE(ADD)
  loops->steps[WV_FLOAT64][WVI_OP_CAST_ODD] = cast_odd_f64;
  loops->steps[WV_INT64][WVI_OP_CAST_ODD] = cast_odd_i64;
  loops->steps[WV_UINT64][WVI_OP_CAST_ODD] = cast_odd_u64;
  loops->steps[WV_FLOAT32][WVI_OP_UNIT_SCALE] = unit_scale_f32;
  loops->steps[WV_FLOAT64][WVI_OP_UNIT_SCALE] = unit_scale_f64;
  loops->steps[WV_UINT64][WVI_OP_THREEFRY] = threefry;
  loops->steps[WV_FLOAT32][WVI_OP_PLAIN_LOG] = log_f32;
  loops->steps[WV_FLOAT64][WVI_OP_PLAIN_LOG] = log_f64;
  loops->steps[WV_FLOAT32][WVI_OP_PLAIN_SIN] = sin_f32;
  loops->steps[WV_FLOAT64][WVI_OP_PLAIN_SIN] = sin_f64;
  loops->casts[WV_FLOAT32][WV_BFLOAT16] = widen_bf16;
  loops->casts[WV_BFLOAT16][WV_FLOAT32] = pack_bf16;
  loops->narrow[WV_BFLOAT16] = round_bf16;
  loops->casts[WV_FLOAT32][WV_FLOAT16] = widen_f16;
  loops->casts[WV_FLOAT16][WV_FLOAT32] = pack_f16;
  loops->narrow[WV_FLOAT16] = round_f16;
}
