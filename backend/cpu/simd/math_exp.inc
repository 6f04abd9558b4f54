/* The exponential and what is made of it, in one floating-point type T. See math.h.
 *
 * e^x is 2^n e^r, where n is the whole number nearest to x / log 2. */

/* Adding it rounds a small number to a whole n, and leaves the exponent of 2^n in the sum's low bits. */
#define ROUNDER (TO_NEAREST_WHOLE + EXPONENT_BIAS)

/* n + ROUNDER. */
ALWAYS_INLINE VECTOR FN(rounded_exponent)(VECTOR x) { return FN(horner)(x, FN(splat)(LOG2_E), ROUNDER); }

ALWAYS_INLINE VECTOR FN(power_of_two)(WORDS exponent) { return (VECTOR)(exponent << FRACTION_BITS); }

/* Applies 2^n in two halves, so that the result overflows and underflows as it should. */
ALWAYS_INLINE VECTOR FN(scale_anywhere)(VECTOR a, VECTOR rounded) {
  const WORDS first = ((WORDS)rounded >> 1) + (EXPONENT_BIAS + 1) / 2;
  return a * FN(power_of_two)(first) * FN(power_of_two)((WORDS)rounded + EXPONENT_BIAS - first);
}

/* Beyond these ends, e^x is 0 or infinite. */
ALWAYS_INLINE VECTOR FN(clamp_exponent)(VECTOR x) {
  return FN(clamp_lanes)(x, BY_TYPE(-104, -746), BY_TYPE(89, 710));
}

/* (e^r - 1 - r) / r^2. */
ALWAYS_INLINE VECTOR FN(exp_curve)(VECTOR r) {
  if (SINGLE)
    return POLYNOMIAL(r, 4.999999815e-01, 1.666654335e-01, 4.166720104e-02, 8.366557507e-03, 1.388251469e-03);
  return POLYNOMIAL(r, 0.5000000000000001, 0.1666666666666667, 0.04166666666662403, 0.008333333333326119,
                    0.0013888888917260632, 0.0001984126987487566, 2.4801521223491958e-05,
                    2.7557255330683724e-06, 2.762012275502573e-07, 2.5105245845597674e-08);
}

/* e^r - 1. */
ALWAYS_INLINE VECTOR FN(reduced_expm1)(VECTOR x, VECTOR rounded) {
  const VECTOR n = rounded - ROUNDER;
  const VECTOR r = FN(multiply_add)(n, FN(splat)(-LN2_LOW), FN(multiply_add)(n, FN(splat)(-LN2_HIGH), x));
  return FN(multiply_add)(FN(exp_curve)(r), r * r, r);
}

ALWAYS_INLINE VECTOR FN(exp_lanes)(VECTOR x) {
  x = FN(clamp_exponent)(x);
  const VECTOR rounded = FN(rounded_exponent)(x);
  return FN(scale_anywhere)(FN(reduced_expm1)(x, rounded) + 1, rounded);
}

/* (e^x - less) / 4, which is finite as far as cosh is. Only for x >= -40. */
ALWAYS_INLINE VECTOR FN(quarter_exp)(VECTOR x, T less) {
  x = FN(smaller)(FN(splat)(BY_TYPE(89.6, 710.6)), x);
  const VECTOR rounded = FN(rounded_exponent)(x), quarter = FN(power_of_two)((WORDS)rounded - 2);
  return FN(multiply_add)(FN(reduced_expm1)(x, rounded), quarter, quarter - less / 4);
}

/* For a function that is x near 0, where a quarter of x could underflow. */
ALWAYS_INLINE VECTOR FN(unless_tiny)(VECTOR result, VECTOR x) {
  return FN(select)((MASK)(FN(magnitude)(x) < (T)0x1p-60), x, result);
}

ALWAYS_INLINE VECTOR FN(expm1_lanes)(VECTOR x) {
  return FN(unless_tiny)(4 * FN(quarter_exp)(FN(larger)(FN(splat)(-40), x), 1), x);
}

/* h + h / (2 h + 1), where h = (e^|x| - 1) / 2. */
ALWAYS_INLINE VECTOR FN(sinh_lanes)(VECTOR x) {
  const VECTOR h = 2 * FN(quarter_exp)(FN(magnitude)(x), 1), bounded = FN(smaller)(FN(splat)((T)0x1p60), h);
  return FN(unless_tiny)(FN(with_sign_of)(h + bounded / (2 * bounded + 1), x), x);
}

ALWAYS_INLINE VECTOR FN(cosh_lanes)(VECTOR x) {
  const VECTOR h = 2 * FN(quarter_exp)(FN(magnitude)(x), 0);
  return h + (T)0.25 / h;
}

/* t / (t + 2), where t = e^2|x| - 1. */
ALWAYS_INLINE VECTOR FN(tanh_lanes)(VECTOR x) {
  const VECTOR twice = FN(smaller)(FN(splat)(BY_TYPE(20, 40)), FN(magnitude)(x + x));
  const VECTOR rounded = FN(rounded_exponent)(twice), power = FN(power_of_two)((WORDS)rounded);
  const VECTOR t = FN(multiply_add)(FN(reduced_expm1)(twice, rounded), power, power - 1);
  return FN(with_sign_of)(t / (t + 2), x);
}

ALWAYS_INLINE VECTOR FN(sigmoid_lanes)(VECTOR a) {
  const VECTOR small = FN(exp_lanes)(-FN(magnitude)(a));
  return FN(select)((MASK)(a < 0), small, FN(splat)(1)) / (1 + small);
}

/* erfc(z) e^(z^2), from 0 up to where erfc underflows. The fits are in z / (z + 2) and (z - 4) / (z + 4). */
ALWAYS_INLINE VECTOR FN(scaled_erfc)(VECTOR z) {
  const VECTOR u = 1 / (z + BY_TYPE(2, 4)), q = z * u;
  if (SINGLE)
    return (u + u) * POLYNOMIAL(q, 1, -1.25675261, 4.86265689e-01, 2.14599773e-01, -1.17915116e-01,
                                -2.54325662e-02, -1.46171644e-01, 1.86030552e-01, -5.85366972e-02);
  const VECTOR p = POLYNOMIAL((z - 4) * u, 0.465990237251105, -0.7452324709322299, 0.7759917751374852,
                              -0.6397976666280901, 0.437719534554622, -0.2502538645588786, 0.1175931329525018,
                              -0.04325810185188195, 0.010862633546966451, -0.0007986939125154794,
                              -0.0007168515658757608, 0.00031834040791103445, -1.7100635527722034e-05,
                              -3.1707002322278966e-05, 9.268684512042585e-06, 2.1737841323924993e-06,
                              -1.5866849052722586e-06, -9.775485155349126e-08, 2.3363475160048305e-07,
                              1.1543330999448253e-08, -2.771751591732678e-08, -5.55443486915545e-09);
  return FN(horner)(p, q, 1) / (1 + 2 * z);
}

/* The exponential is corrected by its slope for the rounding of z^2. */
ALWAYS_INLINE VECTOR FN(erfc_lanes)(VECTOR x) {
  const VECTOR z = FN(smaller)(FN(splat)(BY_TYPE(10.2, 27.3)), FN(magnitude)(x)), p = FN(scaled_erfc)(z);
  const VECTOR tail = FN(multiply_add)(-FN(square_less)(z, z * z), p, p) * FN(exp_lanes)(-(z * z));
  return FN(select)((MASK)(x < 0), 2 - tail, tail);
}

/* A fit of erf(x) / x up to 1. Beyond that it is 1 - erfc(|x|), of whose log float32 has a short fit. */
ALWAYS_INLINE VECTOR FN(erf_lanes)(VECTOR x) {
  const VECTOR z = x * x, size = FN(smaller)(FN(splat)(BY_TYPE(4, 6)), FN(magnitude)(x));
  const VECTOR p = SINGLE
                       ? POLYNOMIAL(z, 1.28379166e-01, -3.76126260e-01, 1.12835787e-01, -2.68533472e-02,
                                    5.18716220e-03, -7.99785310e-04, 7.80690316e-05)
                       : POLYNOMIAL(z, 0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                                    -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                                    0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                                    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10);
  const VECTOR y = SINGLE ? POLYNOMIAL(size - 1, -1.84960556, -2.63896275, -8.43172371e-01, -4.12621647e-02,
                                       9.45244078e-03, -1.48068089e-03, 8.99255683e-05)
                          : -(size * size);
  const VECTOR rounded = FN(rounded_exponent)(y);
  const VECTOR power = (FN(reduced_expm1)(y, rounded) + 1) * FN(power_of_two)((WORDS)rounded);
  const VECTOR far = 1 - (SINGLE ? power : power * FN(scaled_erfc)(size));
  return FN(select)((MASK)(size >= 1), FN(with_sign_of)(far, x), FN(multiply_add)(p, x, x));
}
