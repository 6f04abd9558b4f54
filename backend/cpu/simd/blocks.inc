/* Defines RUN_BLOCKS, which runs a chain over part of a tile, in blocks of VECTORS vectors.
 *
 * Each link jumps straight to the next. The one jump of a switch is predicted so badly that it costs more
 * than most links do. */

#define P vector_of(p, k)
#define Q vector_of(q, k)
#define WITH(kind, scalars, expression) LINK(kind, scalars, EACH(k) x[k] = (expression))
#define UNARY(kind, expression) WITH(kind, 0, expression)
#define BINARY(kind, expression) WITH(kind, 0, expression) WITH(kind, 1, expression)
#define TERNARY(kind, expression) BINARY(kind, expression) WITH(kind, 2, expression) WITH(kind, 3, expression)

static void RUN_BLOCKS(const wvi_link *links, const wvi_view *views, const wvi_sweep *sweep,
                       const region *part) {
  static const void *const labels[WVI_LINK_CODE(WVI_LINK_COUNT, 0)] = {
      [WVI_LINK_NONE] = &&next_block,
#define LINK(kind, scalars, statement) [WVI_LINK_CODE(WVI_LINK_##kind, scalars)] = &&kind##_##scalars,
#include LINKS
#undef LINK
  };
  const size_t vectors = VECTORS, width = part->width;
  wvi_bound_link *const first = sweep->bound, *const end = bind(links, views, labels, part, first);
  const wvi_bound_link *link = first;
  place at = {0, 0, sweep->width, part->first_x};
  VECTOR x[VECTORS];
  EACH(k) x[k] = FN(splat)(0);
  goto * link->label;

#define LINK(kind, scalars, statement)                                                                       \
  kind##_##scalars : {                                                                                       \
    const operand p __attribute__((unused)) = operand_of(at, link, 0, (scalars)&WVI_P_SCALAR);               \
    const operand q __attribute__((unused)) = operand_of(at, link, 1, (scalars)&WVI_Q_SCALAR);               \
    statement;                                                                                               \
    goto *(++link)->label;                                                                                   \
  }
#include LINKS
#undef LINK

next_block:
  if ((at.x += vectors * WIDTH) == width) {
    if (++at.y == part->height) return;
    at.x = 0;
    for (wvi_bound_link *each = first; each < end; each++)
      for (int i = 0; i < 2; i++) each->operands[i].line += each->operands[i].pitch;
  }
  link = first;
  goto * link->label;
}

#undef RUN_BLOCKS
#undef VECTORS
