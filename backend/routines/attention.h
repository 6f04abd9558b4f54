/* Attention that never stores its scores, after Dao and others (FlashAttention, 2022). The arrays have one
 * rank and one batch shape, where a broadcast is a stride of zero. At rank 2 there is one head.
 *
 *   queries (batch..., heads, m, d)      keys   (batch..., groups, n, d)      mask (batch..., heads, m, n)
 *   result  (batch..., heads, m, e)      values (batch..., groups, n, e)
 *
 * Each group serves a run of heads. d and e are multiples of WVI_HEAD_UNIT, and n may be 0 in the forward
 * routine. The queries have the result's dtype, a real float. Keys and values share that, or a 16-bit float
 * where it is float32. Any axis of the mask may have size 1. It is bool, or a float no wider than the compute
 * dtype.
 *
 * A pair of a query and a key is *hidden* if the key comes too late for a causal query, or the mask has false
 * or -inf there. Nothing passes between the two, not even an infinity or a NaN.
 *
 * The forward routine takes queries, keys, values and perhaps a mask. Its second output, if it has one, is
 * the *statistics* (batch..., heads, m, 2): each query's largest score, and the reciprocal of its sum of
 * exp(score - largest), or 0 if it sees no key. One number would lose the sum beside a huge mask.
 *
 * The backward routine takes the operands below, and gives the gradients of queries, keys and values in the
 * result's dtype. `dots` (batch..., heads, m, 1) has each row of the result times its cotangent. That and the
 * statistics have the compute dtype. */
#ifndef WEAVE_ROUTINES_ATTENTION_H
#define WEAVE_ROUTINES_ATTENTION_H

#include "backend/routines/matmul.h"

#define WVI_HEAD_UNIT 8

typedef enum {
  WVI_IN_QUERIES,
  WVI_IN_KEYS,
  WVI_IN_VALUES,
  WVI_IN_COTANGENT,
  WVI_IN_STATISTICS,
  WVI_IN_DOTS,
  WVI_IN_MASK, /* the last input of either routine, if there is one */
  WVI_ATTENTION_OPERANDS
} wvi_attention_operand;

typedef struct {
  wvi_params base;
  double scale;
  bool causal, has_mask;
} wvi_attention_params;

extern const wvi_primitive wvi_attention_primitive, wvi_attention_gradient_primitive;
wvi_routine_function wvi_cpu_attention, wvi_gpu_attention; /* each serves both */

/* The rest is what the two backends share. */

/* Strides are in bytes. Only a mask has rows that are not dense. */
typedef struct {
  const char *data;
  wv_dtype dtype;
  int64_t batch[WVI_MAX_BATCH_RANK], head, row, column;
} wvi_heads;

/* A call in its simplest form. A *slab* is one group of one batch entry. Its *rows* are the queries of all
 * its heads, with the heads varying fastest, so that a block of rows reads each key once and ends early if it
 * is causal. */
typedef struct {
  bool backward, has_mask;
  wv_dtype dtype;
  double scale;
  int batch_rank;
  int64_t batch_shape[WVI_MAX_BATCH_RANK], groups, slabs;
  int64_t sharing; /* the heads of a group */
  int64_t m, n, rows, width, value_width;
  int64_t reach; /* query i sees no key after i + reach */
  wvi_heads in[WVI_ATTENTION_OPERANDS];
  char *out[3]; /* NULL where there is none */
} wvi_attention;

/* Gives `run` the call, with copies of the operands whose rows are not dense or do not start at a multiple of
 * `alignment` bytes. */
WVI_CHECKED wv_status wvi_run_attention(struct wvi_device *device, const wvi_routine_call *call,
                                        int64_t alignment,
                                        wv_status (*run)(struct wvi_device *device, const wvi_attention *a));

/* Where an operand's part of a slab starts. */
const char *wvi_slab_start(const wvi_attention *a, wvi_attention_operand which, int64_t slab);

/* The keys, from the first on, that are not too late for a row. */
static inline int64_t wvi_keys_in_reach(const wvi_attention *a, int64_t row) {
  const int64_t count = row / a->sharing + a->reach + 1;
  return count < a->n ? count : a->n;
}

#endif
