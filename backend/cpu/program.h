/* A launch as instructions that each work on a whole tile. */
#ifndef WEAVE_CPU_PROGRAM_H
#define WEAVE_CPU_PROGRAM_H

#include "backend/cpu/combine_rows.h"
#include "backend/cpu/native/loop.h"
#include "base/error.h"

/* What a value varies over within a tile. One that varies by line alone is laid out as a single line, with a
 * lane for each line of the tile. One that does not vary fills a vector. */
enum { WVI_UNIFORM, WVI_BY_LANE, WVI_BY_LINE, WVI_FULL, WVI_SHAPE_COUNT };

/* Where an operand's elements lie, in bytes from a tile's first. For an index, the values themselves. */
typedef struct {
  ptrdiff_t stride;
  ptrdiff_t *table; /* for a group that no stride describes; else NULL */
  size_t run; /* 0, or the length of the evenly spaced runs of such lanes, if those are quicker to copy */
} wvi_spacing;

typedef struct {
  wvi_spacing lanes, lines; /* of the value's own layout */
  ptrdiff_t end;            /* of the operand's last element in memory, from its first */
  ptrdiff_t scale;          /* the element size; 1 for an index */
  ptrdiff_t ahead; /* from a tile to the next that reads new memory; 0 if it is not worth prefetching */
  int shape;
  /* Of a gather, whose indices have its shape. */
  const wvi_step *indices;
  size_t run; /* so many lanes at a time have one index, and follow one another in the table */
} wvi_tile_access;

typedef enum {
  WVI_DO_CONSTANT,
  WVI_DO_INDEX,
  WVI_DO_LOAD,   /* points at the operand, or copies it to the slot if loops cannot read it there */
  WVI_DO_GATHER, /* into its slot. It reads the indices where they lie, so their load has no instruction */
  WVI_DO_LOOP,   /* into its slot, or where `home` says */
  WVI_DO_LINK,   /* like a loop, but computed by the chain that follows */
  WVI_DO_CHAIN,  /* the last of those; runs them all */
  WVI_DO_NATIVE, /* the same, where a native loop stands for the chain */
  WVI_DO_SPREAD, /* repeats each line's value, over a vector or (if by lane) over the line */
  WVI_DO_RECALL, /* what arg[0] kept for this tile in an earlier pass */
  WVI_DO_FOLD,
  WVI_DO_STORE,
} wvi_action;

typedef enum {
  WVI_IN_SLOT,
  WVI_IN_OPERAND, /* if it is `exact`, or when the tile is whole vectors wide; its store then has nothing to
                     do */
  WVI_IN_ROW,     /* the slot has a part for each reduced tile */
  WVI_IN_BLOCK,   /* only its chain reads it, so the slot holds one block */
  WVI_IN_REGISTERS,
} wvi_home;

/* An instruction's value has the instruction's number. */
typedef struct {
  uint8_t action; /* wvi_action */
  uint8_t shape;
  uint8_t size;    /* of an element */
  uint8_t home;    /* wvi_home */
  uint8_t operand; /* or constant */
  uint8_t link;    /* wvi_link_kind */
  uint8_t detail;  /* of its link */
  uint8_t step;    /* that a loop or a link computes or starts; else 0, which is never an elementwise one */
  bool exact;      /* only a store reads it, and its maker writes no spare lanes */
  bool in_place;   /* a load that may be read where it lies */
  bool streams;    /* its operand is written past the caches */
  bool repeats;    /* each line of its slot is one vector or block */
  int arg[3];      /* those that it lacks are its own number */
  int first_link;  /* of a chain; or the number of a native call */
  int last_use;    /* the last instruction that needs the slot */
  int last_read;   /* the same, or within a chain the last link to read it */
  int next_owner;  /* while slots are assigned */
  int pitch;       /* of the slot */
  uint32_t bytes;  /* of the slot; for a fold or WVI_IN_ROW, of one of its parts */
  size_t slot;     /* where it is in the scratch memory */
  wvi_loop *loop;  /* for a fold, what merges results unless the fold has its own way */
  const wvi_fold_loops *fold;
  wvi_multiply *dot; /* for a fold of dot.h: multiplies its argument by `operand` */
  /* For a part of a fold by a combiner, instead of those two. The parts are instructions in a row. The first
   * runs them all, and its slot has a wvi_row_fold after the results. */
  const wvi_step *part;
} wvi_instruction;

#define WVI_MOST_LINKS 4 /* for an instruction: a load, its own, a store and the end */

/* Section 0 runs once on each thread. Section 1 + 2s has the values by row of stage s, and runs once for each
 * outer tile. Section 2 + 2s is pass s, and runs for each of the reduced tiles as well. */
#define WVI_MAX_SECTIONS (2 * WVI_MAX_STEPS + 2)

typedef struct {
  const wvi_launch *given;
  wvi_launch *packed;       /* or NULL */
  const wvi_launch *launch; /* that one, or else the one given */
  const wvi_cpu_loops *loops;
  wvi_tiling tiling;
  wvi_tile_access access[WVI_MAX_OPERANDS];
  wvi_instruction *code;
  int length, capacity;
  wvi_link *links;
  int link_count;
  const wvi_native_call *calls; /* only a native program has these, instead of links */
  size_t longest_chain;
  bool streams;
  int section_count;
  int section_start[WVI_MAX_SECTIONS + 1];
  size_t scratch_bytes;
} wvi_tile_program;

/* Destroy the program whether this succeeds or not. It borrows the launch. */
WVI_CHECKED wv_status wvi_program_create(const wvi_launch *launch, wvi_tile_program *out_program);
void wvi_program_destroy(wvi_tile_program *program);

/* The host memory that it takes beside its own struct. */
size_t wvi_program_bytes(const wvi_tile_program *program);

/* All that a program depends on of a constant's value: the first two if it is float32, the last if float64.
 */
enum { WVI_IS_NAN = 1, WVI_IS_POWER_OF_TWO = 2, WVI_IS_LONG_POWER_OF_TWO = 4 };
static inline uint8_t wvi_constant_traits(const wvi_scalar *constant) {
  const uint32_t bits = constant->u32, long_exponent = (uint32_t)(constant->u64 >> 52);
  if ((bits & 0x7fffffff) > 0x7f800000) return WVI_IS_NAN;
  if (!bits)
    return !(constant->u64 << 12) && long_exponent && long_exponent < 0x7ff ? WVI_IS_LONG_POWER_OF_TWO : 0;
  return bits < 0x7f800000 && !(bits & 0x7fffff) ? WVI_IS_POWER_OF_TWO : 0;
}

/* The parts of wvi_program_create, in order. The first takes a program that has its launch and its tiling. */
WVI_CHECKED wv_status wvi_describe_operands(wvi_tile_program *program);
WVI_CHECKED wv_status wvi_lower(wvi_tile_program *program);
void wvi_find_last_uses(wvi_tile_program *program);
void wvi_place_results(wvi_tile_program *program, bool streams_ragged);
WVI_CHECKED wv_status wvi_form_chains(wvi_tile_program *program);
void wvi_assign_slots(wvi_tile_program *program);

/* For the instructions from `start` to `end` - 1, which run as one chain or one native loop: keeps in
 * registers what nothing else reads, and keeps their inputs until the end. */
void wvi_fuse(wvi_tile_program *program, int start, int end);

/* The section whose first chain asks for later tiles, or -1; and the section that has those loads. */
int wvi_prefetching_section(const wvi_tile_program *program);
static inline int wvi_prefetched_section(int prefetching) { return prefetching > 3 ? 2 : prefetching; }

/* How many bytes ahead that chain asks for an instruction's operand, or 0. */
int32_t wvi_prefetch_distance(const wvi_tile_program *program, const wvi_instruction *in);

static inline bool wvi_is_pass(int section) { return section > 0 && section % 2 == 0; }

static inline bool wvi_is_float64_link(const wvi_instruction *in) { return in->size == sizeof(double); }

/* Whether a link is the start of a fold in one direction. */
static inline bool wvi_starts_fold(const wvi_instruction *in, wvi_direction direction) {
  const bool folds = in->link >= WVI_LINK_SUM_ALONG && in->link <= WVI_LINK_MIN_ACROSS;
  return folds && (in->link - WVI_LINK_SUM_ALONG) % 2 == (direction == WVI_FOLD_ACROSS);
}

static inline ptrdiff_t wvi_offset_at(const wvi_spacing *spacing, size_t i) {
  return spacing->table ? spacing->table[i] : spacing->stride * (ptrdiff_t)i;
}

static inline bool wvi_has_dense_lanes(const wvi_tile_access *access) {
  return access->shape && access->lanes.stride == access->scale && !access->lanes.table &&
         !access->lines.table;
}

/* The shape of the values by row of a kernel with folds. */
static inline int wvi_row_shape(const wvi_tiling *tiling) {
  return tiling->direction == WVI_FOLD_ALONG ? WVI_BY_LINE : WVI_BY_LANE;
}

#endif
