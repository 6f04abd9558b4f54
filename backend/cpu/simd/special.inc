/* erfinv and lgamma in one floating-point type T. Their rare lanes go to the scalar forms, which native loops
 * lack. See math.c. */

/* erfinv(x) / x is smooth in w = -log(1 - x^2). The fit ends at w = 5, where |x| is 0.9966. */
ALWAYS_INLINE VECTOR FN(erfinv_lanes)(VECTOR x) {
  const VECTOR t = (T)-2.5 - FN(log_lanes)((1 - x) * (1 + x));
  VECTOR result =
      x * (SINGLE ? POLYNOMIAL(t, 1.50140935, 0.246640766, -0.00417734652, -0.00125375888, 0.00021831298,
                               -4.38034671e-06, -3.45477951e-06, 3.42224709e-07, 2.26059777e-08)
                  : POLYNOMIAL(t, 1.501409351110792, 0.2466402767441667, -0.004177317724383496,
                               -0.0012527079078074829, 0.00021825026434256318, -4.996079611173956e-06,
                               -3.416619591404169e-06, 4.787252381299726e-07, 1.341679559820944e-08,
                               -1.086118607299662e-08, 9.073107389663029e-10, 1.196159853985287e-10,
                               -3.110649163196451e-11, 9.08606053079741e-13, 5.368481716774611e-13,
                               -7.551199522345375e-14, -3.132281484589996e-15, 1.8184842927434184e-15,
                               -1.0474938411750245e-16, -2.1255566343301617e-17, 2.6458717948420677e-18));
  const MASK beyond = (MASK)(t > (T)2.5);
  if (!FN(any)(beyond)) return result;
  for (size_t i = 0; i < LANES(T); i++)
    if (beyond[i]) result[i] = FN(erfinv)(x[i]);
  return result;
}

/* From 7 on, by Stirling's series. Below that, gamma(x + 1) = x gamma(x) leads to 2 + u, with |u| <= 1/2. */
ALWAYS_INLINE VECTOR FN(lgamma_lanes)(VECTOR x) {
  const VECTOR whole = x + TO_NEAREST_WHOLE - TO_NEAREST_WHOLE, u = x - whole;
  VECTOR factors = FN(select)((MASK)(whole == 0), FN(multiply_add)(x, x, x),
                              FN(select)((MASK)(whole == 1), x, FN(splat)(1)));
  UNROLLED for (int k = 1; k <= 5; k++) factors =
      FN(select)((MASK)(whole >= (T)k + 2), factors * (x - (T)k), factors);
  const MASK large = (MASK)(x >= 7);
  const VECTOR logarithm = FN(log_if_normal)(FN(select)(large, x, factors), 0, NOTHING, NOTHING);
  const VECTOR p = SINGLE ? POLYNOMIAL(u, 0.422784343, 0.32246703, -0.0673532657, 0.0205812394,
                                       -0.00736642185, 0.00288196556, -0.00131256238, 0.000563159199)
                          : POLYNOMIAL(u, 0.42278433509846713, 0.3224670334241132, -0.06735230105319563,
                                       0.02058080842778338, -0.007385551028935545, 0.002890510330865901,
                                       -0.0011927539009983087, 0.0005096695196526673, -0.00022315497746292723,
                                       9.945761692157133e-05, -4.4923727564247656e-05, 2.050601970174762e-05,
                                       -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06,
                                       9.242852225162277e-07, -5.811277768921246e-07, 2.7475390051909663e-07);
  const VECTOR near = FN(multiply_add)(u, p, FN(select)((MASK)(whole < 2), -logarithm, logarithm));
  const VECTOR inverse = 1 / x, z = inverse * inverse;
  const VECTOR series =
      SINGLE ? POLYNOMIAL(z, 0.0833332926, -0.00276179258)
             : POLYNOMIAL(z, 0.08333333333333316, -0.002777777777161987, 0.0007936504394214758,
                          -0.0005951630727807441, 0.0008344823436141981, -0.0015835328712650927);
  const VECTOR far =
      FN(multiply_add)(x - (T)0.5, logarithm - 1, FN(horner)(series, inverse, 0.41893853320467274));
  VECTOR result = FN(select)(large, far, near);
  const MASK other = ~FN(is_positive_normal)(x);
  if (!FN(any)(other)) return result;
  for (size_t i = 0; i < LANES(T); i++)
    if (other[i]) result[i] = MATH(lgamma)(x[i]);
  return result;
}
