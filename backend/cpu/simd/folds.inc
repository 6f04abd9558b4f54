/* The folds of one type T. See each_type.inc. */

#if KIND == KIND_COMPLEX
#define NUMBER(re, im) FN(make)(re, im)
#define IS_NAN(a) FN(isnan)(a)
#define BOTTOM NUMBER(-REAL_FN(infinity), -REAL_FN(infinity))
#define TOP NUMBER(REAL_FN(infinity), REAL_FN(infinity))
#elif KIND == KIND_FLOAT
#define NUMBER(re, im) (re)
#define IS_NAN(a) ((a) != (a))
#define BOTTOM (-FN(infinity))
#define TOP FN(infinity)
#else
#define IS_NAN(a) false
#define BOTTOM FN(lowest)
#define TOP FN(highest)
#endif

#if KIND == KIND_COMPLEX
#define CONVERT(To, a) (a)
#else
#define CONVERT(To, a) ((To)(a))
#endif

/* An integer as wide as T, where there is one, so that the two share their lanes. */
#define COUNTER JOIN(counter_, T)
typedef __typeof__(__builtin_choose_expr(
    sizeof(T) == 1, (u8)0,
    __builtin_choose_expr(sizeof(T) == 2, (u16)0,
                          __builtin_choose_expr(sizeof(T) == 4, (u32)0, (u64)0)))) COUNTER;

/* A vector whose first `count` lanes are set. */
ALWAYS_INLINE const COUNTER *FN(first_lanes)(size_t count) {
  return (const COUNTER *)&set_then_clear[8] - count;
}

/* The place of the first element that equals `wanted`, or is NaN as it is. There must be one. */
INLINE size_t FN(find)(const T *line, T wanted) {
  size_t x = 0;
  if (IS_NAN(wanted)) {
    while (!IS_NAN(line[x])) x++;
    return x;
  }
#if KIND == KIND_COMPLEX
  while (!FN(op_equal)(line[x], wanted)) x++;
  return x;
#else
  typedef T vector __attribute__((vector_size(VECTOR_BYTES)));
  for (;; x += LANES(T)) {
    vector lanes;
    memcpy(&lanes, line + x, sizeof lanes);
    const u64 equal = byte_mask((mask_f32)(lanes == wanted));
    if (equal) return x + (size_t)__builtin_ctzll(equal) / sizeof(T);
  }
#endif
}

#define FOLD(name) FN(sum_##name)
#if KIND >= KIND_FLOAT
#define PART T
#define RESULT T
#define COMBINE FN(op_add)
#define IDENTITY NUMBER(0, 0)
#if KIND == KIND_FLOAT
#define OWN_LINE
#define OWN_ALONG
#include "backend/cpu/simd/sum_lines.inc"
#endif
#else
/* Within a tile, narrow integers are summed in fewer bits. */
#define PART __typeof__(__builtin_choose_expr(sizeof(T) < 4, (i32)0, (u64)0))
#define RESULT u64
#define COMBINE(a, b) ((a) + (b))
#define IDENTITY 0
#if JOIN(highest_, T) <= 255
#define COLUMN_PART i16
#ifdef X86
#define OWN_LINE
INLINE i32 FOLD(line)(const T *line, size_t width) {
  return sum_bytes((const u8 *)line, width, KIND == KIND_SIGNED);
}
#endif
#endif
#endif
#include "backend/cpu/simd/fold.inc"

#define FOLD(name) FN(prod_##name)
#if KIND >= KIND_FLOAT
#define IDENTITY NUMBER(1, 0)
#else
#define IDENTITY 1
#endif
#define COMBINE FN(op_multiply)
#include "backend/cpu/simd/fold.inc"

#define FOLD(name) FN(max_##name)
#define COMBINE FN(op_maximum)
#define IDENTITY BOTTOM
#define EXCEEDS FN(op_greater)
#define PICK FN(larger)
#include "backend/cpu/simd/fold.inc"

#define FOLD(name) FN(min_##name)
#define COMBINE FN(op_minimum)
#define IDENTITY TOP
#define EXCEEDS FN(op_less)
#define PICK FN(smaller)
#include "backend/cpu/simd/fold.inc"

#if KIND == KIND_FLOAT
#include "backend/cpu/simd/sum_exp.inc"
#endif

static void FN(add_folds)(wvi_fold_loops *folds) {
#define SET(NAME, name, merge)                                                                               \
  folds[WVI_OP_##NAME - WVI_OP_SUM] = (wvi_fold_loops){FN(name##_along), FN(name##_across), merge}
  SET(SUM, sum, NULL);
  if (WIDE && KIND == KIND_COMPLEX) return; /* the others do not vectorise */
  if (KIND >= KIND_FLOAT || sizeof(T) == 8) SET(PROD, prod, NULL);
  SET(MAX, max, NULL);
  SET(MIN, min, NULL);
  SET(ARGMAX, max_place, FN(max_place_merge));
  SET(ARGMIN, min_place, FN(min_place_merge));
#if KIND == KIND_FLOAT
  SET(SUM_EXP, sum_exp, FN(sum_exp_merge));
#endif
}

#undef CONVERT
#undef NUMBER
#undef IS_NAN
#undef BOTTOM
#undef TOP
