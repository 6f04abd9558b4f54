/* Includes the file TEMPLATE for each type that steps compute in. It sees T, its DTYPE and its KIND. */

#define KIND_BOOL 0
#define KIND_SIGNED 1
#define KIND_UNSIGNED 2
#define KIND_FLOAT 3
#define KIND_COMPLEX 4

#define DTYPE JOIN(dtype_, T)
#define dtype_b8 WV_BOOL
#define dtype_i8 WV_INT8
#define dtype_i16 WV_INT16
#define dtype_i32 WV_INT32
#define dtype_i64 WV_INT64
#define dtype_u8 WV_UINT8
#define dtype_u16 WV_UINT16
#define dtype_u32 WV_UINT32
#define dtype_u64 WV_UINT64
#define dtype_f32 WV_FLOAT32
#define dtype_f64 WV_FLOAT64
#define dtype_c64 WV_COMPLEX64
#define dtype_c128 WV_COMPLEX128

/* Calls X for each of those types. */
#define EACH_TYPE(X) X(b8) X(i8) X(i16) X(i32) X(i64) X(u8) X(u16) X(u32) X(u64) X(f32) X(f64) X(c64) X(c128)

/* In a row of elementwise.def, the form for T's kind becomes FORM(form) and the others vanish. */
#define INT(form) SIGNED(form) UNSIGNED(form)
#define BOOL(form)
#define SIGNED(form)
#define UNSIGNED(form)
#define FLOAT(form)
#define COMPLEX(form)

#define KIND KIND_BOOL
#undef BOOL
#define BOOL(form) FORM(form)
#define T b8
#include TEMPLATE
#undef T
#undef BOOL
#define BOOL(form)
#undef KIND

#define KIND KIND_SIGNED
#undef SIGNED
#define SIGNED(form) FORM(form)
#define T i8
#include TEMPLATE
#undef T
#define T i16
#include TEMPLATE
#undef T
#define T i32
#include TEMPLATE
#undef T
#define T i64
#include TEMPLATE
#undef T
#undef SIGNED
#define SIGNED(form)
#undef KIND

#define KIND KIND_UNSIGNED
#undef UNSIGNED
#define UNSIGNED(form) FORM(form)
#define T u8
#include TEMPLATE
#undef T
#define T u16
#include TEMPLATE
#undef T
#define T u32
#include TEMPLATE
#undef T
#define T u64
#include TEMPLATE
#undef T
#undef UNSIGNED
#define UNSIGNED(form)
#undef KIND

#define KIND KIND_FLOAT
#undef FLOAT
#define FLOAT(form) FORM(form)
#define T f32
#include TEMPLATE
#undef T
#define T f64
#include TEMPLATE
#undef T
#undef FLOAT
#define FLOAT(form)
#undef KIND

#define KIND KIND_COMPLEX
#undef COMPLEX
#define COMPLEX(form) FORM(form)
#define T c64
#include TEMPLATE
#undef T
#define T c128
#include TEMPLATE
#undef T
#undef COMPLEX
#define COMPLEX(form)
#undef KIND

#undef TEMPLATE
