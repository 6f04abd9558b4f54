/* The loops whose arguments have type T, and the casts to it. See each_type.inc. */

/* An op of this much effort calls the C library or branches. It goes a lane at a time, and only the baseline
 * has it. */
#undef SCALAR_EFFORT
#if KIND == KIND_COMPLEX
#define SCALAR_EFFORT 3
#else
#define SCALAR_EFFORT 24
#endif

#define OP(NAME, name, arity, operands, result, effort, inputs, forms)                                       \
  LANE_LOOP(FN(loop_##name), RESULT_##result, T, T, T,                                                       \
            (effort) < SCALAR_EFFORT ? LANES_OF(T, RESULT_##result) : 1,                                     \
            FN(op_##name)(a[i], (arity) > 1 ? b[i] : a[i]))
#include "backend/kernel/elementwise.def"
#undef OP

INLINE T FN(choose)(b8 condition, T a, T b) { return condition ? a : b; }
LANE_LOOP(FN(loop_where), T, b8, T, T, LANES(b8), FN(choose)(a[i], b[i], c[i]))

#if KIND == KIND_FLOAT
INLINE T FN(to_number)(T a, T limit) { return a != a ? 0 : a > limit ? limit : a < -limit ? -limit : a; }
LANE_LOOP(FN(loop_nan_to_num), T, T, T, T, LANES(T), FN(to_number)(a[i], b[i]))
BLOCK_LOOP(FN(loop_fma), T, T, T, T, LANES(T),
           FN(store)(to, FN(multiply_add)(FN(load)(a), FN(load)(b), FN(load)(c))))
#elif KIND == KIND_COMPLEX
LANE_LOOP(FN(loop_nan_to_num), T, T, R, R, LANES(R),
          FN(make)(REAL_FN(to_number)(a[i].re, b[i]), REAL_FN(to_number)(a[i].im, b[i])))
#endif

#undef FROM_PARTS
#if KIND == KIND_BOOL
#define FROM_PARTS(re, im) (((re) != 0) | ((im) != 0))
#elif KIND == KIND_FLOAT
#define FROM_PARTS(re, im) (T)(re)
#elif KIND == KIND_COMPLEX
#define FROM_PARTS(re, im) FN(make)((R)(re), (R)(im))
#else
#define FROM_PARTS(re, im)                                                                                   \
  _Generic((re), f32 : FN(from_f32)((f32)(re)), f64 : FN(from_f64)((f64)(re)), default : (T)(re))
#endif
#define CAST(From)                                                                                           \
  LANE_LOOP(FN(cast_##From), T, From, From, From, LANES_OF(T, From),                                         \
            FROM_PARTS(op_real_##From(a[i], a[i]), op_imag_##From(a[i], a[i])))
EACH_TYPE(CAST)
#undef CAST

static void FN(add_steps)(wvi_cpu_loops *loops) {
  wvi_loop **steps = loops->steps[DTYPE];
#define FORM(form) || true
#define OP(NAME, name, arity, operands, result, effort, inputs, forms)                                       \
  if ((false forms) && (!WIDE || (effort) < SCALAR_EFFORT)) steps[WVI_OP_##NAME] = FN(loop_##name);
#include "backend/kernel/elementwise.def"
#undef OP
#undef FORM
  steps[WVI_OP_WHERE] = FN(loop_where);
#if KIND >= KIND_FLOAT
  steps[WVI_OP_NAN_TO_NUM] = FN(loop_nan_to_num);
#endif
#if KIND == KIND_FLOAT
  steps[WVI_OP_FMA] = FN(loop_fma);
#endif
#define CAST(From) loops->casts[DTYPE][dtype_##From] = FN(cast_##From);
  EACH_TYPE(CAST)
#undef CAST
}
