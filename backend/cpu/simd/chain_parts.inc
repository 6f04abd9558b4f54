/* What the links of a chain of type T are made from. See links.h. */

#define WIDTH LANES(T)
#define EACH(k) UNROLLED for (size_t k = 0; k < vectors; k++)
#define EACH_PAIR(k) UNROLLED for (size_t k = 0; k < vectors; k += 2)

/* Equal bands of a tile. The first starts at (x, y), and each other one (band_x, band_y) further on. */
typedef struct {
  size_t x, y, width, height;
  size_t bands, band_x, band_y;
  size_t first_x; /* of the block that comes first in each of the tile's lines */
} region;

typedef struct {
  size_t x, y; /* within a band */
  size_t tile_width, first_x;
} place;

/* Writes the links for each band, one after another, and returns the place of their end. */
static wvi_bound_link *bind(const wvi_link *links, const wvi_view *views, const void *const *labels,
                            const region *part, wvi_bound_link *to) {
  for (size_t band = 0; band < part->bands; band++) {
    const size_t x = part->x + band * part->band_x, y = part->y + band * part->band_y;
    for (const wvi_link *link = links; link->code != WVI_LINK_NONE; link++, to++) {
      to->label = labels[link->code];
      to->detail = link->detail;
      to->x = (uint32_t)x, to->y = (uint32_t)y;
      to->size = link->forms[0].size;
      to->streams = views[link->operands[0]].streams;
      for (int i = 0; i < 2; i++) {
        const wvi_view *view = &views[link->operands[i]];
        const size_t size = link->forms[i].size, mask = link->forms[i].by_line ? 0 : view->mask;
        const ptrdiff_t pitch = link->forms[i].by_line ? (ptrdiff_t)size : size ? view->pitch : 0;
        to->operands[i].line = view->data + (ptrdiff_t)y * pitch + (x & mask) * size;
        to->operands[i].pitch = pitch;
        to->masks[i] = (uint32_t)mask;
      }
    }
  }
  to->label = labels[WVI_LINK_NONE];
  return to;
}

ALWAYS_INLINE char *block_of(place at, const wvi_bound_link *link, int which, size_t size) {
  return link->operands[which].line + ((uint32_t)at.x & link->masks[which]) * size;
}

typedef struct {
  bool scalar;
  const T *lanes;
  VECTOR value;
} operand;

ALWAYS_INLINE operand operand_of(place at, const wvi_bound_link *link, int which, bool scalar) {

  if (!scalar) return (operand){.lanes = (const T *)block_of(at, link, which, sizeof(T))};
  return (operand){true, NULL, FN(splat)(*(const T *)link->operands[which].line)};
}

ALWAYS_INLINE VECTOR vector_of(operand from, size_t k) {
  return from.scalar ? from.value : FN(load)(from.lanes + k * WIDTH);
}

ALWAYS_INLINE void store_block(place at, const wvi_bound_link *link, size_t size, const VECTOR *bits,
                               size_t vectors) {
  char *to = block_of(at, link, 0, size);
  if (link->streams) {
    EACH(k) stream_vector(to + k * VECTOR_BYTES, (vector_f32)bits[k]);
  } else {
    EACH(k) FN(store)(to + k * VECTOR_BYTES, bits[k]);
  }
}

/* A store to an operand stops at the end of the line, where a slot would have spare lanes. */
ALWAYS_INLINE void store_lanes(place at, const wvi_bound_link *link, const VECTOR *x, size_t vectors) {
  const size_t left = at.tile_width - (link->x + at.x);
  if (__builtin_expect(left >= vectors * WIDTH || !link->detail, 1)) {
    store_block(at, link, sizeof(T), x, vectors);
    return;
  }
  char *to = block_of(at, link, 0, sizeof(T));
  EACH(k) {
    if (k + 2 < vectors || (k + 1) * WIDTH <= left)
      FN(store)(to + k * VECTOR_BYTES, x[k]);
    else if (k * WIDTH < left)
      store_start(to + k * VECTOR_BYTES, (vector_f32)x[k], left - k * WIDTH, sizeof(T));
  }
}

ALWAYS_INLINE VECTOR add_square(VECTOR a, VECTOR sum) { return FN(multiply_add)(a, a, sum); }

typedef enum { SUM, MAX, MIN } fold_kind;

ALWAYS_INLINE VECTOR combine(fold_kind kind, VECTOR a, VECTOR b, bool with_nan) {
  if (kind == SUM) return a + b;
  if (with_nan) return kind == MAX ? FN(maximum)(a, b) : FN(minimum)(a, b);
  return kind == MAX ? FN(larger)(a, b) : FN(smaller)(a, b);
}

ALWAYS_INLINE void prefetch(place at, const wvi_bound_link *link, size_t vectors) {
  wvi_prefetch((uintptr_t)block_of(at, link, 0, link->size) + (uintptr_t)link->detail,
               vectors * WIDTH * link->size);
}
