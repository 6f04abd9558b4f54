/* The vocabulary of elementwise.def and the scalar_*.inc files, which are compiled for the host as C and
 * for a GPU as text, and so include nothing.
 *
 * Whoever uses them defines INLINE, and math_f32(name) and math_f64(name) to name a C library function.
 * They then define T as one of the types below, and have:
 *   U           an unsigned type, at least as wide as T and as int, to wrap in
 *   R           the real type of a complex T, else T
 *   BITS        the width of T
 *   FN(name)    the helper or constant name_T; REAL_FN(name) is name_R
 *   MATH(name)  the C library's function for R */
typedef unsigned char b8; /* bool: 0 or 1 */
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef struct {
  f32 re, im;
} c64;
typedef struct {
  f64 re, im;
} c128;

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define U JOIN(unsigned_, T)
#define R JOIN(real_type_, T)
#define BITS (8 * (U)sizeof(T))
#define FN(name) JOIN(name##_, T)
#define REAL_FN(name) JOIN(name##_, R)
#define MATH(name) JOIN(math_, R)(name)

#define unsigned_i8 u32
#define unsigned_i16 u32
#define unsigned_i32 u32
#define unsigned_i64 u64
#define unsigned_u8 u32
#define unsigned_u16 u32
#define unsigned_u32 u32
#define unsigned_u64 u64

#define real_type_b8 b8
#define real_type_i8 i8
#define real_type_i16 i16
#define real_type_i32 i32
#define real_type_i64 i64
#define real_type_u8 u8
#define real_type_u16 u16
#define real_type_u32 u32
#define real_type_u64 u64
#define real_type_f32 f32
#define real_type_f64 f64
#define real_type_c64 f32
#define real_type_c128 f64

/* The finite range of each type. */
#define lowest_b8 0
#define highest_b8 1
#define lowest_i8 (-128)
#define highest_i8 127
#define lowest_i16 (-32768)
#define highest_i16 32767
#define lowest_i32 (-2147483647 - 1)
#define highest_i32 2147483647
#define lowest_i64 (-9223372036854775807LL - 1)
#define highest_i64 9223372036854775807LL
#define lowest_u8 0
#define highest_u8 255
#define lowest_u16 0
#define highest_u16 65535
#define lowest_u32 0U
#define highest_u32 4294967295U
#define lowest_u64 0ULL
#define highest_u64 18446744073709551615ULL
#define highest_f32 3.40282346638528859812e+38F
#define highest_f64 1.79769313486231570815e+308

#define infinity_f32 (__builtin_huge_valf())
#define infinity_f64 (__builtin_huge_val())
