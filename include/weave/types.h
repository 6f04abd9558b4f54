/* The types that every other header uses. Enums grow only at the end. */
#ifndef WEAVE_TYPES_H
#define WEAVE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WV_VERSION_MAJOR 0
#define WV_VERSION_MINOR 2
#define WV_VERSION_PATCH 0

/* clang-format off */
#ifdef __cplusplus
#define WV_BEGIN_DECLS extern "C" { _Pragma("GCC visibility push(default)")
#define WV_END_DECLS _Pragma("GCC visibility pop") }
#else
#define WV_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define WV_END_DECLS _Pragma("GCC visibility pop")
#endif
/* clang-format on */

WV_BEGIN_DECLS

typedef struct wv_scope wv_scope;

/* An immutable value, perhaps not computed yet. */
typedef struct wv_array wv_array;

typedef enum {
  WV_OK,
  WV_ERR_ARGUMENT, /* NULL, an axis out of range, or another value that the call does not take */
  WV_ERR_SHAPE,    /* shapes that do not fit together, a negative size, too many axes or elements */
  WV_ERR_DTYPE,    /* a dtype that the op does not take, or a scalar that the dtype cannot hold */
  WV_ERR_INDEX,    /* an index out of range */
  WV_ERR_MEMORY,   /* the host or a device is out of memory */
  WV_ERR_DEVICE,   /* a device is missing or has failed */
  WV_ERR_IO,       /* a file could not be opened, read or written */
  WV_ERR_FORMAT,   /* a file's contents are not what its format demands */
  WV_ERR_VALUE /* values that the op has no answer for; found while computing, like an index out of range */
} wv_status;

/* A bool takes one byte. A complex number is its real part followed by its imaginary part. */
typedef enum {
  WV_BOOL,
  WV_INT8,
  WV_INT16,
  WV_INT32,
  WV_INT64,
  WV_UINT8,
  WV_UINT16,
  WV_UINT32,
  WV_UINT64,
  WV_FLOAT16,
  WV_BFLOAT16,
  WV_FLOAT32,
  WV_FLOAT64,
  WV_COMPLEX64,
  WV_COMPLEX128
} wv_dtype;

#define WV_MAX_DIMS 16

/* A shape, strides or a list of axes. WV_DIMS(2, 3) makes one. WV_NO_DIMS is a scalar's shape, and
 * WV_ALL_AXES means every axis. A negative axis counts from the end. */
typedef struct {
  int n;
  int64_t at[WV_MAX_DIMS];
} wv_dims;

/* A slice bound left out, like Python's None. */
#define WV_NONE INT64_MIN

/* The library's version, such as "0.2.0". */
const char *wv_version(void);

/* NumPy's name, such as "float32"; "invalid" for a value outside the enum. */
const char *wv_dtype_name(wv_dtype dtype);

/* The bytes of one element; 0 for a value outside the enum. */
size_t wv_dtype_size(wv_dtype dtype);

/* The enumerator's name, such as "WV_ERR_SHAPE"; "invalid" for a value outside the enum. */
const char *wv_status_name(wv_status status);

WV_END_DECLS

/* WV_ARRAYS(a, b) expands to a pointer and a count, for use inside a call: wv_eval(WV_ARRAYS(a, b)). */
#ifdef __cplusplus
extern "C++" {
namespace wv_detail {
template <class... T> constexpr wv_dims dims(T... at) {
  return {static_cast<int>(sizeof...(T)), {static_cast<int64_t>(at)...}};
}
template <size_t N> wv_array *const *arrays(wv_array *const (&list)[N]) { return list; }
template <size_t N> char (&count(wv_array *const (&list)[N]))[N];
} // namespace wv_detail
}
#define WV_DIMS(...) (wv_detail::dims(__VA_ARGS__))
#define WV_NO_DIMS (wv_dims{0, {0}})
#define WV_ALL_AXES (wv_dims{-1, {0}})
#define WV_ARRAYS(...) wv_detail::arrays({__VA_ARGS__}), sizeof(wv_detail::count({__VA_ARGS__}))
#else
#define WV_DIMS(...) ((wv_dims){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define WV_NO_DIMS ((wv_dims){0, {0}})
#define WV_ALL_AXES ((wv_dims){-1, {0}})
#define WV_ARRAYS(...) (wv_array *[]){__VA_ARGS__}, sizeof((wv_array *[]){__VA_ARGS__}) / sizeof(wv_array *)
#endif

#endif
