/* The trigonometric functions and their inverses, in one floating-point type T. See math.h. */

/* Up to here, four parts of pi / 2 reduce an angle with no loss. The C library takes larger ones. */
#define LARGEST_QUICK_ANGLE BY_TYPE(8192, WIDE ? 0x1p38 : 0x1p20)

/* For |x| = n pi / 2 + r, it takes the sine and cosine of r, and chooses by the quadrant n. */
ALWAYS_INLINE VECTOR FN(of_quick_angle)(VECTOR x, circular_function function) {
  const VECTOR size = FN(magnitude)(x);
  const VECTOR rounded = FN(horner)(size, FN(splat)((T)0.6366197723675814), TO_NEAREST_WHOLE);
  const VECTOR n = TO_NEAREST_WHOLE - rounded;
  VECTOR r = FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.92p0, 0x1.921fb544p0)), size);
  r = FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.fb4p-12, 0x1.0b4611a6p-34)), r);
  r = FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.444p-24, 0x1.3198a2ep-69)), r);
  r = FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.68c234p-39, 0x1.b839a252049c1p-104)), r);
  const VECTOR z = r * r;
  const VECTOR odd = SINGLE
                         ? POLYNOMIAL(z, -1.66666538e-01, 8.33210628e-03, -1.95078464e-04)
                         : POLYNOMIAL(z, -0.16666666666666666, 0.008333333333333331, -0.00019841269841265003,
                                      2.7557319219291695e-06, -2.5052106215978872e-08, 1.6058529011960858e-10,
                                      -7.586543634101903e-13);
  const VECTOR sine = FN(multiply_add)(odd, z * r, r);
  const VECTOR cosine =
      SINGLE ? POLYNOMIAL(z, 1, -0.5, 4.16666456e-02, -1.38873048e-03, 2.44314215e-05)
             : POLYNOMIAL(z, 1, -0.5, 0.041666666666666664, -0.0013888888888887378, 2.4801587298736863e-05,
                          -2.755731725679604e-07, 2.0876143159909436e-09, -1.1382408754153112e-11);
  const WORDS quadrant = function == COSINE ? (WORDS)rounded + 1 : (WORDS)rounded;
  const MASK swaps = -(MASK)(quadrant & 1);
  const VECTOR result = FN(select)(swaps, cosine, sine);
  if (function == TANGENT) return FN(flip_signs)(result / FN(select)(swaps, -sine, cosine), FN(sign_bits)(x));
  const MASK signs = FN(sign_bits)((VECTOR)(quadrant << (BITS_OF_T - 2)));
  return FN(flip_signs)(result, function == COSINE ? signs : signs ^ FN(sign_bits)(x));
}

OUT_OF_LINE VECTOR FN(of_any_angle)(VECTOR x, circular_function function) {
  VECTOR result = FN(of_quick_angle)(x, function);
  for (size_t i = 0; i < LANES(T); i++)
    if (MATH(fabs)(x[i]) > LARGEST_QUICK_ANGLE)
      result[i] = function == SINE ? MATH(sin)(x[i]) : function == COSINE ? MATH(cos)(x[i]) : MATH(tan)(x[i]);
  return result;
}

ALWAYS_INLINE VECTOR FN(of_angle)(VECTOR x, circular_function function) {
  const bool large = FN(any)((MASK)(FN(magnitude)(x) > LARGEST_QUICK_ANGLE));
  return __builtin_expect(large, 0) ? FN(of_any_angle)(x, function) : FN(of_quick_angle)(x, function);
}

ALWAYS_INLINE VECTOR FN(sin_lanes)(VECTOR x) { return FN(of_angle)(x, SINE); }
ALWAYS_INLINE VECTOR FN(cos_lanes)(VECTOR x) { return FN(of_angle)(x, COSINE); }
ALWAYS_INLINE VECTOR FN(tan_lanes)(VECTOR x) { return FN(of_angle)(x, TANGENT); }

/* An angle plus a few times pi / 4. */
ALWAYS_INLINE VECTOR FN(plus_octants)(VECTOR angle, VECTOR count) {
  angle = FN(multiply_add)(count, FN(splat)(BY_TYPE(0x1.b54442p-17, 0x1.a308d313198a3p-42)), angle);
  return FN(multiply_add)(count, FN(splat)(BY_TYPE(0x1.921ep-1, 0x1.921fb54442p-1)), angle);
}

/* The arcsine of |x|; or in the lanes that are `steep`, beyond 1/2, its arccosine by the half angle. */
ALWAYS_INLINE VECTOR FN(short_arc)(VECTOR x, MASK *out_steep) {
  const VECTOR size = FN(magnitude)(x);
  *out_steep = (MASK)(size > (T)0.5);
  const VECTOR z = FN(select)(*out_steep, FN(horner)(size, FN(splat)((T)-0.5), 0.5), x * x);
  const VECTOR s = FN(select)(*out_steep, 2 * FN(root)(z), size);
  const VECTOR p = SINGLE ? POLYNOMIAL(z, 0.166666724, 0.0749885507, 0.0450013801, 0.0265545422, 0.0380850236)
                          : POLYNOMIAL(z, 0.16666666666666669, 0.07499999999998433, 0.04464285714635543,
                                       0.030381944138531247, 0.02237217294214989, 0.017352392720869973,
                                       0.013971212973552933, 0.011479177415184906, 0.01032281435018578,
                                       0.005457506718640358, 0.01740087944269402, -0.014851887071247204,
                                       0.028757851367421566);
  return FN(multiply_add)(p, z * s, s);
}

/* pi / 2 - a. */
ALWAYS_INLINE VECTOR FN(complement)(VECTOR a) {
  return (T)1.5707963267948966 - a + BY_TYPE(-4.37113883e-08, 6.123233995736766e-17);
}

ALWAYS_INLINE VECTOR FN(arcsin_lanes)(VECTOR x) {
  MASK steep;
  const VECTOR arc = FN(short_arc)(x, &steep);
  return FN(with_sign_of)(FN(select)(steep, FN(complement)(arc), arc), x);
}

ALWAYS_INLINE VECTOR FN(arccos_lanes)(VECTOR x) {
  MASK steep;
  const VECTOR arc = FN(with_sign_of)(FN(short_arc)(x, &steep), x);
  const VECTOR from_end = FN(select)((MASK)(x < 0), FN(plus_octants)(arc, FN(splat)(4)), arc);
  return FN(select)(steep, from_end, FN(complement)(arc));
}

/* The angle of the point (x, y), or of (-x, y) in the lanes that are `left`. It is measured from the nearest
 * axis or diagonal. Only for x, y >= 0 that are neither both tiny nor both huge. */
ALWAYS_INLINE VECTOR FN(angle_of)(VECTOR y, VECTOR x, MASK left) {
  const MASK steep = (MASK)(y > x);
  const VECTOR low = FN(select)(steep, x, y), high = FN(select)(steep, y, x);
  const MASK diagonal = (MASK)(low > high * (T)0.41421356237309503);
  const VECTOR t = FN(select)(diagonal, low - high, low) / FN(select)(diagonal, low + high, high), z = t * t;
  const VECTOR p = SINGLE ? POLYNOMIAL(z, -0.333333318, 0.199995392, -0.142639123, 0.107432634, -0.0645037735)
                          : POLYNOMIAL(z, -0.3333333333333333, 0.1999999999999549, -0.1428571428466014,
                                       0.11111111014741562, -0.09090904557214267, 0.0769218270524632,
                                       -0.06664504610032648, 0.05858089538610203, -0.05085139148706638,
                                       0.03922268882347632, -0.0191659065063043);
  VECTOR octants = FN(select)(diagonal, FN(splat)(1), FN(splat)(0));
  octants = FN(select)(steep, 2 - octants, octants);
  return FN(plus_octants)(
      FN(flip_signs)(FN(multiply_add)(p, z * t, t), FN(sign_bits)((VECTOR)(steep ^ left))),
      FN(select)(left, 4 - octants, octants));
}

ALWAYS_INLINE VECTOR FN(arctan_lanes)(VECTOR x) {
  return FN(with_sign_of)(FN(angle_of)(FN(magnitude)(x), FN(splat)(1), (MASK){0}), x);
}

/* Equal sizes become (1, 1), or (1, 0) for zeros, and the rest are scaled away from the ends of the range. */
ALWAYS_INLINE VECTOR FN(arctan2_lanes)(VECTOR y, VECTOR x) {
  const VECTOR up = FN(magnitude)(y), across = FN(magnitude)(x), one = FN(splat)(1);
  const VECTOR scale = FN(select)((MASK)(up + across > (T)0x1p60), FN(splat)((T)0.25), FN(splat)((T)0x1p30));
  const MASK equal = (MASK)(up == across);
  return FN(with_sign_of)(FN(angle_of)(FN(select)(equal & (MASK)(up > 0), one, up * scale),
                                       FN(select)(equal, one, across * scale), (MASK)x < 0),
                          y);
}
