/* What the core's tests share. */
#ifndef WEAVE_TESTS_CORE_CHECKS_H
#define WEAVE_TESTS_CORE_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <weave/weave.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

/* A scope on the CPU, fresh for each SCOPED_TEST. Such a test fails if any array or memory outlives it. */
extern wv_scope *s;
int open_scope(void **state);
int close_scope(void **state);
#define SCOPED_TEST(function) cmocka_unit_test_setup_teardown(function, open_scope, close_scope)

/* The same on the default device, and the exit status of a program that lacks it. */
int open_device_scope(void **state);
#define DEVICE_TEST(function) cmocka_unit_test_setup_teardown(function, open_device_scope, close_scope)
enum { SKIPPED = 77 };

/* 0, 1, 2, ... as stored int32, in row-major order. */
wv_array *counting(wv_dims shape);

/* A stored vector. */
#define VECTOR(type, dtype, ...)                                                                             \
  wv_from_host(s, (type[]){__VA_ARGS__}, WV_DIMS(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), dtype)

/* Exact comparisons; NaN equals NaN. */
#define assert_values(a, ...)                                                                                \
  check_values(a, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double), __FILE__,       \
               __LINE__)
#define assert_shape(a, expected) check_dims(wv_shape(a), expected, __FILE__, __LINE__)
#define assert_strides(a, expected) check_dims(strides_of(a), expected, __FILE__, __LINE__)
#define assert_dtype(a, expected)                                                                            \
  assert_string_equal(wv_dtype_name(wv_dtype_of(a)), wv_dtype_name((wv_dtype)(expected)))
#define assert_ok(call) check_status(call, WV_OK, NULL, __FILE__, __LINE__)

/* That a call fails, or that an array is an error, with this status and this whole message. A '*' in the
 * message stands for any text. */
#define assert_fails(call, status, message) check_status(call, status, message, __FILE__, __LINE__)
#define assert_error(a, status, message) check_error(a, status, message, __FILE__, __LINE__)

/* On a thread with 256 KB of it. */
void run_on_a_small_stack(void *(*function)(void *), void *argument);

wv_dims strides_of(wv_array *a);
void check_values(wv_array *a, const double *expected, size_t count, const char *file, int line);
void check_dims(wv_dims got, wv_dims expected, const char *file, int line);
void check_status(wv_status got, wv_status status, const char *message, const char *file, int line);
void check_error(wv_array *a, wv_status status, const char *message, const char *file, int line);

#endif
