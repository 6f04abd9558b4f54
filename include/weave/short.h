/* Short formulas: lets a plain C number stand where an array does.
 *
 *   wv_add(s, wv_multiply(s, 2, x), 1)      is      wv_add(s, wv_multiply(s, wv_int(s, 2), x), wv_int(s, 1))
 *
 * A number becomes the weak scalar of its kind: wv_int, wv_float or wv_complex. As <tgmath.h> does, this
 * header puts a macro in front of each function below. weave.h does not include it, and it adds nothing to
 * the library. Each argument is evaluated once, and appears once in the expansion, so formulas nest to any
 * depth. That takes the statement expressions of GCC and Clang. */
#ifndef WEAVE_SHORT_H
#define WEAVE_SHORT_H

#include <weave/weave.h>

/* An array as it is, or a number as a weak scalar: for an argument that has no macro here. */
#define WV_OPERAND(s, x) WV_DETAIL_OPERAND(s, x, WV_DETAIL_NAME(__COUNTER__))

/* Any of the arrays of these may be a number. */
#define wv_add(s, a, b) WV_DETAIL_IN(s, wv_add, WV_DETAIL_TWO, a, b)
#define wv_subtract(s, a, b) WV_DETAIL_IN(s, wv_subtract, WV_DETAIL_TWO, a, b)
#define wv_multiply(s, a, b) WV_DETAIL_IN(s, wv_multiply, WV_DETAIL_TWO, a, b)
#define wv_divide(s, a, b) WV_DETAIL_IN(s, wv_divide, WV_DETAIL_TWO, a, b)
#define wv_floor_divide(s, a, b) WV_DETAIL_IN(s, wv_floor_divide, WV_DETAIL_TWO, a, b)
#define wv_remainder(s, a, b) WV_DETAIL_IN(s, wv_remainder, WV_DETAIL_TWO, a, b)
#define wv_power(s, a, b) WV_DETAIL_IN(s, wv_power, WV_DETAIL_TWO, a, b)
#define wv_maximum(s, a, b) WV_DETAIL_IN(s, wv_maximum, WV_DETAIL_TWO, a, b)
#define wv_minimum(s, a, b) WV_DETAIL_IN(s, wv_minimum, WV_DETAIL_TWO, a, b)
#define wv_arctan2(s, a, b) WV_DETAIL_IN(s, wv_arctan2, WV_DETAIL_TWO, a, b)
#define wv_logaddexp(s, a, b) WV_DETAIL_IN(s, wv_logaddexp, WV_DETAIL_TWO, a, b)
#define wv_hypot(s, a, b) WV_DETAIL_IN(s, wv_hypot, WV_DETAIL_TWO, a, b)
#define wv_copysign(s, a, b) WV_DETAIL_IN(s, wv_copysign, WV_DETAIL_TWO, a, b)
#define wv_nextafter(s, a, b) WV_DETAIL_IN(s, wv_nextafter, WV_DETAIL_TWO, a, b)
#define wv_equal(s, a, b) WV_DETAIL_IN(s, wv_equal, WV_DETAIL_TWO, a, b)
#define wv_not_equal(s, a, b) WV_DETAIL_IN(s, wv_not_equal, WV_DETAIL_TWO, a, b)
#define wv_less(s, a, b) WV_DETAIL_IN(s, wv_less, WV_DETAIL_TWO, a, b)
#define wv_less_equal(s, a, b) WV_DETAIL_IN(s, wv_less_equal, WV_DETAIL_TWO, a, b)
#define wv_greater(s, a, b) WV_DETAIL_IN(s, wv_greater, WV_DETAIL_TWO, a, b)
#define wv_greater_equal(s, a, b) WV_DETAIL_IN(s, wv_greater_equal, WV_DETAIL_TWO, a, b)
#define wv_logical_and(s, a, b) WV_DETAIL_IN(s, wv_logical_and, WV_DETAIL_TWO, a, b)
#define wv_logical_or(s, a, b) WV_DETAIL_IN(s, wv_logical_or, WV_DETAIL_TWO, a, b)
#define wv_logical_xor(s, a, b) WV_DETAIL_IN(s, wv_logical_xor, WV_DETAIL_TWO, a, b)
#define wv_bitwise_and(s, a, b) WV_DETAIL_IN(s, wv_bitwise_and, WV_DETAIL_TWO, a, b)
#define wv_bitwise_or(s, a, b) WV_DETAIL_IN(s, wv_bitwise_or, WV_DETAIL_TWO, a, b)
#define wv_bitwise_xor(s, a, b) WV_DETAIL_IN(s, wv_bitwise_xor, WV_DETAIL_TWO, a, b)
#define wv_left_shift(s, a, b) WV_DETAIL_IN(s, wv_left_shift, WV_DETAIL_TWO, a, b)
#define wv_right_shift(s, a, b) WV_DETAIL_IN(s, wv_right_shift, WV_DETAIL_TWO, a, b)
#define wv_where(s, condition, a, b) WV_DETAIL_IN(s, wv_where, WV_DETAIL_THREE, condition, a, b)
#define wv_clip(s, a, low, high) WV_DETAIL_IN(s, wv_clip, WV_DETAIL_THREE, a, low, high)
#define wv_isclose(s, a, b, ...) WV_DETAIL_IN(s, wv_isclose, WV_DETAIL_TWO_AND, a, b, __VA_ARGS__)
#define wv_allclose(s, a, b, ...) WV_DETAIL_IN(s, wv_allclose, WV_DETAIL_TWO_AND, a, b, __VA_ARGS__)
#define wv_array_equal(s, a, b, ...) WV_DETAIL_IN(s, wv_array_equal, WV_DETAIL_TWO_AND, a, b, __VA_ARGS__)
#define wv_index_update(s, a, value, ...)                                                                    \
  WV_DETAIL_IN(s, wv_index_update, WV_DETAIL_TWO_AND, a, value, __VA_ARGS__)
#define wv_slice_update(s, a, update, ...)                                                                   \
  WV_DETAIL_IN(s, wv_slice_update, WV_DETAIL_TWO_AND, a, update, __VA_ARGS__)
#define wv_take(s, a, indices, ...) WV_DETAIL_IN(s, wv_take, WV_DETAIL_TWO_AND, a, indices, __VA_ARGS__)
#define wv_searchsorted(s, sorted, values, ...)                                                              \
  WV_DETAIL_IN(s, wv_searchsorted, WV_DETAIL_TWO_AND, sorted, values, __VA_ARGS__)
#define wv_random_bernoulli(s, key, probability, ...)                                                        \
  WV_DETAIL_IN(s, wv_random_bernoulli, WV_DETAIL_TWO_AND, key, probability, __VA_ARGS__)
#define wv_scatter(s, a, indices, updates, ...)                                                              \
  WV_DETAIL_IN(s, wv_scatter, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_scatter_add(s, a, indices, updates, ...)                                                          \
  WV_DETAIL_IN(s, wv_scatter_add, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_scatter_prod(s, a, indices, updates, ...)                                                         \
  WV_DETAIL_IN(s, wv_scatter_prod, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_scatter_max(s, a, indices, updates, ...)                                                          \
  WV_DETAIL_IN(s, wv_scatter_max, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_scatter_min(s, a, indices, updates, ...)                                                          \
  WV_DETAIL_IN(s, wv_scatter_min, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_put_along_axis(s, a, indices, updates, ...)                                                       \
  WV_DETAIL_IN(s, wv_put_along_axis, WV_DETAIL_THREE_AND, a, indices, updates, __VA_ARGS__)
#define wv_pad(s, a, before, after, value) WV_DETAIL_IN(s, wv_pad, WV_DETAIL_LAST, a, before, after, value)

/* The rest is not for use. Each list of arguments starts with a variable that holds the scope. */
#define WV_DETAIL_TWO(s, a, b) s, WV_OPERAND(s, a), WV_OPERAND(s, b)
#define WV_DETAIL_THREE(s, a, b, c) WV_DETAIL_TWO(s, a, b), WV_OPERAND(s, c)
#define WV_DETAIL_TWO_AND(s, a, b, ...) WV_DETAIL_TWO(s, a, b), __VA_ARGS__
#define WV_DETAIL_THREE_AND(s, a, b, c, ...) WV_DETAIL_THREE(s, a, b, c), __VA_ARGS__
#define WV_DETAIL_LAST(s, a, b, c, d) s, a, b, c, WV_OPERAND(s, d)

/* Variables have names of their own, so that nested calls shadow none. */
#define WV_DETAIL_NAME(number) WV_DETAIL_JOIN(number)
#define WV_DETAIL_JOIN(number) wv_detail_##number
#define WV_DETAIL_IN(s, function, list, ...)                                                                 \
  WV_DETAIL_CALL(s, WV_DETAIL_NAME(__COUNTER__), function, list, __VA_ARGS__)
#define WV_DETAIL_CALL(s, scope, function, list, ...)                                                        \
  __extension__({                                                                                            \
    wv_scope *const scope = (s);                                                                             \
    (function)(list(scope, __VA_ARGS__));                                                                    \
  })

/* An unsigned number that int64 cannot hold is a uint64 scalar. */
static inline wv_array *wv_detail_unsigned(wv_scope *s, uint64_t value) {
  return value >> 63 ? wv_from_host(s, &value, WV_NO_DIMS, WV_UINT64) : wv_int(s, (int64_t)value);
}

#ifdef __cplusplus
#include <type_traits>

namespace wv_detail {
inline wv_array *operand(wv_scope *, wv_array *a) { return a; }
template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> wv_array *operand(wv_scope *s, T x) {
  if constexpr (std::is_floating_point_v<T>)
    return wv_float(s, static_cast<double>(x));
  else if constexpr (std::is_signed_v<T>)
    return wv_int(s, x);
  else
    return wv_detail_unsigned(s, x);
}
} // namespace wv_detail
#define WV_DETAIL_OPERAND(s, x, name) wv_detail::operand(s, x)
#else
/* These take a number of any width of their kind. */
static inline wv_array *wv_detail_array(wv_scope *s, wv_array *a) { return (void)s, a; }
static inline wv_array *wv_detail_real(wv_scope *s, long double x) { return wv_float(s, (double)x); }
static inline wv_array *wv_detail_complex(wv_scope *s, long double _Complex z) {
  return wv_complex(s, (double)__real__ z, (double)__imag__ z);
}

/* The conditional promotes the small integer types. Any type that is not listed does not compile. */
/* clang-format off */
#define WV_DETAIL_OPERAND(s, x, name)                                                                        \
  __extension__({                                                                                            \
    const __auto_type name = 1 ? (x) : 0;                                                                    \
    _Generic(name, wv_array *: wv_detail_array, void *: wv_detail_array,                                     \
             int: wv_int, long: wv_int, long long: wv_int, unsigned: wv_int,                                 \
             unsigned long: wv_detail_unsigned, unsigned long long: wv_detail_unsigned,                      \
             float: wv_float, double: wv_float, long double: wv_detail_real,                                 \
             float _Complex: wv_detail_complex, double _Complex: wv_detail_complex,                          \
             long double _Complex: wv_detail_complex)(s, name);                                              \
  })
/* clang-format on */
#endif

#endif
