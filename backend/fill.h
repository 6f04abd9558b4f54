/* Fills a buffer with bytes that the host produces piece by piece, so that no whole copy is needed. */
#ifndef WEAVE_BACKEND_FILL_H
#define WEAVE_BACKEND_FILL_H

#include "backend/buffer.h"

/* Writes the buffer's bytes from `offset` on to `to`. Pieces start at multiples of 64. */
typedef wv_status wvi_producer(void *context, size_t offset, char *to, size_t bytes);

/* Asks for each piece once: in order on this thread, or else on several threads in any order. */
WVI_CHECKED wv_status wvi_buffer_fill(wvi_buffer *buffer, wvi_producer *produce, void *context,
                                      bool in_order);

#endif
