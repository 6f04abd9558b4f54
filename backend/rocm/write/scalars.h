/* The scalar steps of any GPU kernel that has some. */
#ifndef WEAVE_ROCM_SCALARS_H
#define WEAVE_ROCM_SCALARS_H

#include "backend/codegen/scalars.h"
#include "backend/rocm/kernel_utils.h"

/* Defines the types and ops. It follows wvi_write_utils, once in a source. */
void wvi_write_used_ops(wvi_text *text, const wvi_card *card, const wvi_used_ops *used);

#endif
