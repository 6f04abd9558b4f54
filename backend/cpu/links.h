/* Chains: runs of float32 steps, or of float64 steps, that pass their value on in registers.
 *
 * A chain goes over a tile in blocks of several vectors. Each of its links changes the block that is held, or
 * reads or writes it, and gives the bits that the step's own loop would. */
#ifndef WEAVE_CPU_LINKS_H
#define WEAVE_CPU_LINKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The held block is x, and a link's operands are p and q. */
typedef enum {
  WVI_LINK_NONE, /* ends a chain */
  WVI_LINK_LOAD,
  WVI_LINK_LOAD_BF16,
  WVI_LINK_LOAD_F16,
  WVI_LINK_STORE,
  WVI_LINK_STORE_BF16,
  WVI_LINK_STORE_F16,
  /* The start of a fold: along the lines into a vector for each, or across them into one line. A sum may have
   * a scalar q, a power of two by which it multiplies each term. */
  WVI_LINK_SUM_ALONG,
  WVI_LINK_SUM_ACROSS,
  WVI_LINK_MAX_ALONG,
  WVI_LINK_MAX_ACROSS,
  WVI_LINK_MIN_ALONG,
  WVI_LINK_MIN_ACROSS,
  WVI_LINK_PREFETCH, /* p's place in a later tile */

  WVI_LINK_NARROW_BF16,
  WVI_LINK_NARROW_F16,
  WVI_LINK_NEGATIVE,
  WVI_LINK_ABS,
  WVI_LINK_SQUARE,
  WVI_LINK_SQRT,
  WVI_LINK_EXP,
  WVI_LINK_LOW_PRECISION_EXP,
  WVI_LINK_SIGMOID,
  WVI_LINK_TANH,
  WVI_LINK_LOW_PRECISION_TANH,

  WVI_LINK_ADD, /* x + p, and so on */
  WVI_LINK_SUBTRACT,
  WVI_LINK_SUBTRACT_FROM,
  WVI_LINK_MULTIPLY,
  WVI_LINK_DIVIDE,
  WVI_LINK_DIVIDE_INTO,
  WVI_LINK_LOW_PRECISION_DIVIDE,
  WVI_LINK_MAXIMUM,
  WVI_LINK_MINIMUM,

  WVI_LINK_FMA,                    /* x * p + q */
  WVI_LINK_ADD_PRODUCT,            /* p * q + x */
  WVI_LINK_SQUARE_ADD,             /* x * x + p */
  WVI_LINK_ADD_SQUARED_DIFFERENCE, /* (p - q) * (p - q) + x */

  /* Only combiners use these. They have no scalar operands, and a truth is a lane of set bits. */
  WVI_LINK_LESS,
  WVI_LINK_GREATER,
  WVI_LINK_LESS_EQUAL,
  WVI_LINK_EQUAL,
  WVI_LINK_IS_NAN,
  WVI_LINK_AND,
  WVI_LINK_OR,
  WVI_LINK_NOT,
  WVI_LINK_SELECT, /* x ? p : q */

  WVI_LINK_STEP, /* any other elementwise step; only native loops have it */

  WVI_LINK_COUNT
} wvi_link_kind;

/* A scalar operand has one value for a whole line. */
enum { WVI_P_SCALAR = 1, WVI_Q_SCALAR = 2 };
#define WVI_LINK_CODE(kind, scalars) (4 * (kind) + (scalars))

typedef struct {
  uint16_t code;
  struct {
    uint8_t size; /* of an element */
    bool by_line; /* a scalar that differs from line to line */
  } forms[2];
  int32_t operands[2]; /* the numbers of their views */
  /* For a prefetch, how far ahead in bytes. For a rounding to bfloat16, whether any NaN is known to have
   * zeros in the bits that it drops. For a fold along the lines, the vectors of each line's result. For
   * WVI_LINK_STORE, whether it must leave the spare lanes alone. */
  int32_t detail;
} wvi_link;

/* A link with the addresses of one band of one tile. */
typedef struct {
  const void *label;
  struct {
    char *line;
    ptrdiff_t pitch;
  } operands[2];
  uint32_t masks[2];
  int32_t detail;
  uint32_t x, y; /* where the band starts */
  uint8_t size;  /* of p's elements */
  bool streams;
} wvi_bound_link;

/* The order of a chain's blocks: the tile is cut into bands, and it takes a block from each in turn. A
 * processor reads several distant runs of memory at once much faster than one. */
typedef struct {
  size_t width, height, bands;
  wvi_bound_link *bound; /* room for the chain's links, once for each band */
} wvi_sweep;

/* A block is at most this many vectors, and a tile's lines have room for a multiple of two. */
#define WVI_BLOCK_VECTORS 8

#endif
