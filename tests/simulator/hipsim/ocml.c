/* AMD's device math library, on the host's. Kernels declare what they call. */
#include <float.h>
#include <math.h>

#include "device.h"

#define FORWARD(name, parameters, arguments)                                                                 \
  float __ocml_##name##_f32 parameters(float) { return name##f arguments; }                                  \
  double __ocml_##name##_f64 parameters(double) { return name arguments; }
#define ONE(T) (T a)
#define TWO(T) (T a, T b)
#define THREE(T) (T a, T b, T c)
#define SCALED(T) (T a, int n)
#define UNARY(name) FORWARD(name, ONE, (a))
#define BINARY(name) FORWARD(name, TWO, (a, b))

float __ocml_rsqrt_f32(float a) { return (float)(1 / sqrt((double)a)); }

double __ocml_rsqrt_f64(double a) { return (double)(1 / sqrtl(a)); }

float __ocml_cbrt_f32(float a) { return cbrtf(a); }

/* The C library's cbrt errs by more than 3 ulp. */
double __ocml_cbrt_f64(double a) { return (double)cbrtl(a); }

float __ocml_lgamma_f32(float a) { return lgammaf_r(a, &(int){0}); }

double __ocml_lgamma_f64(double a) { return lgamma_r(a, &(int){0}); }

// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil)
UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(fabs) UNARY(floor)
UNARY(log) UNARY(log10) UNARY(log2) UNARY(nearbyint) UNARY(rint) UNARY(round)
UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(pow)
BINARY(nextafter)
FORWARD(fma, THREE, (a, b, c))
FORWARD(ldexp, SCALED, (a, n))

/* In ROCm 6.3, expm1 and the float64 log1p give +0 for -0. So does adding zero. */
FORWARD(expm1, ONE, (a + 0))
FORWARD(log1p, ONE, (a + 0))

static float flush(float a) { return fabsf(a) < FLT_MIN ? copysignf(0, a) : a; }
// clang-format on

float hipsim_reciprocal(float a) { return flush(1 / flush(a)); }

float hipsim_exp2(float a) { return flush(exp2f(a)); }

float __ocml_native_exp2_f32(float a) { return hipsim_exp2(a); }
