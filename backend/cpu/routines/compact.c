/* The CPU's compaction. Threads take whole spans. */
#include "backend/routines/compact.h"

#include <string.h>

#include "backend/cpu/loops.h"
#include "base/threads.h"

/* The fewest elements of the mask that are worth a thread. */
#define MIN_SHARE 65536

/* A thread's part: it reads from element `from` up to `end`, and writes from `to` up to `limit`. */
typedef struct {
  const uint8_t *mask;
  const char *values; /* NULL for positions */
  ptrdiff_t stride;   /* in bytes */
  char *output;
  size_t from, end, to, limit;
} share;

/* Every element is written, and one that is not chosen is overwritten by the next. */
static inline __attribute__((always_inline)) void move(share *s, size_t i, size_t size, bool positions) {
  const int64_t position = (int64_t)i;
  memcpy(s->output + s->to * size, positions ? (const char *)&position : s->values + position * s->stride,
         size);
  s->to += s->mask[i] != 0;
}

/* A bit for each of 64 elements. The product gathers the low bits of a word's bytes in its top byte. */
static inline uint64_t bits_of(const uint8_t *mask) {
  uint64_t bits = 0;
  for (int i = 0; i < 64; i += 8) {
    uint64_t word;
    memcpy(&word, mask + i, sizeof word);
    bits |= word * UINT64_C(0x0102040810204080) >> 56 << i;
  }
  return bits;
}

/* Where few are chosen, most values need not be read. A batch of positions is listed first, so that the cache
 * misses of its values overlap. Returns where it stopped. */
static inline __attribute__((always_inline)) size_t compact_sparse(share *s, size_t size, bool positions) {
  enum { BATCH = 256 };
  size_t i = s->from, chosen[BATCH + 64];
  while (i + 64 <= s->end) {
    size_t count = 0;
    for (; i + 64 <= s->end && count < BATCH; i += 64) {
      uint64_t bits = bits_of(s->mask + i);
      /* The first two are listed whether they are there or not, which a branch could not foresee. */
      do {
        for (int k = 0; k < 2; k++, bits &= bits - 1) {
          chosen[count] = i + (size_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
          count += bits != 0;
        }
      } while (bits);
    }
    for (size_t k = 0; k < count && s->to < s->limit; k++) move(s, chosen[k], size, positions);
  }
  return i;
}

static inline __attribute__((always_inline)) void compact(share s, size_t size, bool positions) {
  enum { RUN = 16, SPARSE = 8 };
  size_t i = s.limit - s.to < (s.end - s.from) / SPARSE ? compact_sparse(&s, size, positions) : s.from;
  for (; i + RUN <= s.end && s.to + RUN <= s.limit; i += RUN) {
    uint64_t words[RUN / 8];
    memcpy(words, s.mask + i, sizeof words);
    if (!(words[0] | words[1])) continue;
    _Pragma("GCC unroll 16") for (size_t k = 0; k < RUN; k++) move(&s, i + k, size, positions);
  }
  for (; i < s.end && s.to < s.limit; i++) move(&s, i, size, positions);
}

typedef struct {
  const wvi_routine_call *call;
  size_t workers;
} team;

static void compact_share(void *context, size_t worker) {
  const team *t = context;
  const wvi_tensor *in = t->call->inputs, *out = &t->call->outputs[0];
  const size_t length = (size_t)in[WVI_COMPACT_MASK].shape[0],
               span = (size_t)wvi_compact_span((int64_t)length);
  const size_t spans = length / span, first = spans * worker / t->workers,
               last = spans * (worker + 1) / t->workers;
  const size_t size = wvi_dtypes[out->dtype].size, count = (size_t)out->shape[0];
  const int64_t *counts = in[WVI_COMPACT_COUNTS].data;
  share s = {
      .mask = in[WVI_COMPACT_MASK].data, .output = out->data, .from = first * span, .end = last * span};
  for (size_t i = 0; i < last; i++) {
    s.limit = wvi_min(s.limit + (size_t)counts[i], count);
    if (i < first) s.to = s.limit;
  }
  if (worker + 1 == t->workers) s.end = length, s.limit = count;
  if (t->call->input_count <= WVI_COMPACT_VALUES) {
    compact(s, sizeof(int64_t), true);
    return;
  }
  s.values = in[WVI_COMPACT_VALUES].data;
  s.stride = in[WVI_COMPACT_VALUES].strides[0] * (ptrdiff_t)size;
  switch (size) {
  case 1: compact(s, 1, false); break;
  case 2: compact(s, 2, false); break;
  case 4: compact(s, 4, false); break;
  case 8: compact(s, 8, false); break;
  default: compact(s, 16, false);
  }
}

wv_status wvi_cpu_compact(struct wvi_device *device, const wvi_routine_call *call) {
  (void)device;
  const size_t length = (size_t)call->inputs[WVI_COMPACT_MASK].shape[0];
  team t = {call, wvi_max(wvi_min(wvi_thread_count(), length / MIN_SHARE), 1)};
  wvi_run_workers(compact_share, &t, t.workers);
  return WV_OK;
}
