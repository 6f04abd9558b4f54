/* Copies small operands that are read many times into the form that loops read fastest. */
#ifndef WEAVE_CPU_PACK_H
#define WEAVE_CPU_PACK_H

#include "backend/cpu/tiling.h"
#include "base/error.h"

/* Gives a launch with the same meaning, in which those operands are dense along the lanes and of their
 * compute type. It is one allocation, for the caller to free; NULL if nothing is worth packing. */
WVI_CHECKED wv_status wvi_pack(const wvi_launch *launch, const wvi_tiling *tiling, wvi_launch **out_packed);

#endif
