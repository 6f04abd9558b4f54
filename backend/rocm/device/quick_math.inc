/* Cheaper forms for results that belong to a 16-bit float. Each has a relative error below 2^-16, and treats
 * NaN, infinities, zeros and subnormals as the full one does. */

#define LOG2_E 1.44269504088896340736F

/* Squared last, since quick_exp2 may flush a subnormal. */
INLINE f32 quick_exp(f32 a) {
  f32 root = quick_exp2(a * (LOG2_E / 2));
  return root * root;
}

INLINE f32 quick_tanh(f32 a) {
  f32 far = math_f32(fma)(quick_reciprocal(quick_exp2(a * (2 * LOG2_E)) + 1), -2.0F, 1.0F);
  return math_f32(fabs)(a) < 0.0625F ? a * math_f32(fma)(a * a, -1.0F / 3, 1.0F) : far;
}

INLINE f32 quick_sigmoid(f32 a) {
  f32 small = quick_exp(-math_f32(fabs)(a));
  return (a < 0 ? small : 1) * quick_reciprocal(1 + small);
}

/* For bfloat16 only: no quotient of two of those is near enough to a tie to round the other way. All the
 * work but two multiplies depends on b alone, and is done once for a row that has one divisor. */
INLINE f32 quick_divide(f32 a, f32 b) {
  f32 size = math_f32(fabs)(b), scale = size > 1e30F ? 1 / 4294967296.0F : size < 1e-30F ? 4294967296.0F : 1;
  return a * scale * quick_reciprocal(b * scale);
}
