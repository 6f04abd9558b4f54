/* Tells a file's format from its first bytes, so that a wrong file is named for what it is. */
#ifndef WEAVE_IO_IDENTIFY_H
#define WEAVE_IO_IDENTIFY_H

#include "core/io/source.h"

#define WVI_PYTORCH_CHECKPOINT                                                                               \
  "a PyTorch checkpoint, which is a pickle and is never run; convert it with safetensors.torch.save_file"

/* These look at the first WVI_SIGNATURE_BYTES, which the caller has peeked at. No valid file is shorter. */
#define WVI_SIGNATURE_BYTES 10
bool wvi_looks_like_safetensors(const wvi_source *source);
/* Some editors put UTF-8's byte order mark before text. Returns its length if it is there, or else 0. */
size_t wvi_byte_order_mark(const void *text, size_t bytes);

bool wvi_looks_like_json(const wvi_source *source);
bool wvi_looks_like_zip(const wvi_source *source);

/* Fails for a source of which nothing has been read: "not a .npy file, but ...". If the format is unknown,
 * `flaw` is the reason given. */
WVI_CHECKED wv_status wvi_refuse_format(wvi_source *source, const char *expected, const char *flaw);

#endif
