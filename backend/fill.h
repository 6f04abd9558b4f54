/* Fills buffers with bytes that the host produces piece by piece, so that no whole copy is needed. */
#ifndef WEAVE_BACKEND_FILL_H
#define WEAVE_BACKEND_FILL_H

#include "backend/buffer.h"

typedef struct wvi_fill wvi_fill;

/* A caller embeds this at the start of its own struct. */
struct wvi_fill {
  wvi_buffer *buffer;
  /* Writes the buffer's bytes from `offset` on to `to`. Pieces start at multiples of 64. */
  wv_status (*produce)(wvi_fill *fill, size_t offset, char *to, size_t bytes);
  wvi_fill *next; /* on the same device */
};

/* Asks for each piece of a list of buffers once: in order on this thread, or else on several threads in any
 * order. */
WVI_CHECKED wv_status wvi_fill_buffers(wvi_fill *first, bool in_order);

#endif
