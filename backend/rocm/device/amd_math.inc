/* The math functions of AMD's device library for one real type T. */
IMPORT T MATH(fabs)(T), MATH(sqrt)(T), MATH(exp)(T), MATH(expm1)(T), MATH(log)(T), MATH(log2)(T),
    MATH(log10)(T), MATH(log1p)(T), MATH(sin)(T), MATH(cos)(T), MATH(tan)(T), MATH(asin)(T), MATH(acos)(T),
    MATH(atan)(T), MATH(sinh)(T), MATH(cosh)(T), MATH(tanh)(T), MATH(asinh)(T), MATH(acosh)(T),
    MATH(atanh)(T), MATH(erf)(T), MATH(erfc)(T), MATH(floor)(T), MATH(ceil)(T), MATH(trunc)(T), MATH(rint)(T),
    MATH(cbrt)(T), MATH(rsqrt)(T), MATH(lgamma)(T);
IMPORT T MATH(copysign)(T, T), MATH(fmax)(T, T), MATH(fmin)(T, T), MATH(fmod)(T, T), MATH(hypot)(T, T),
    MATH(atan2)(T, T), MATH(pow)(T, T), MATH(nextafter)(T, T);
IMPORT T MATH(fma)(T, T, T);
