/* Includes the file that LOOPS names once for each kind of element that has a sort key. */

#define PARTS 1
#define FLOATING false
#define PART uint8_t
#define WORD(name) name##_32
#define NAME(name) name##_integer8
#include LOOPS
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_integer16
#include LOOPS
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_integer32
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_integer64
#include LOOPS

#undef FLOATING
#define FLOATING true
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_float16
#include LOOPS
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_float32
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_float64
#include LOOPS

#undef PARTS
#define PARTS 2
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_complex64
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_complex128
#include LOOPS
