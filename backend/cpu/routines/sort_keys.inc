/* The sort keys in both widths, since narrow words fill vectors better. */

typedef uint32_t word_32;
typedef uint64_t word_64;
#define sort_word KEY_NAME(word)
#define KEY_NAME(name) name##_32
#include "backend/routines/sort_key.inc"
#undef KEY_NAME
#define KEY_NAME(name) name##_64
#include "backend/routines/sort_key.inc"
