/* A routine with several outputs.
 *
 * Its node has no value, and is never stored. Its last `output_count` inputs are constants that give the
 * outputs' shapes and dtypes. Each output is a WVI_NODE_OUTPUT that reads it, and has memory and a lifetime
 * of its own. The routine knows its outputs without keeping them alive, so that one run can store them all.
 */
#ifndef WEAVE_CORE_OUTPUTS_H
#define WEAVE_CORE_OUTPUTS_H

#include "core/array.h"

/* The constant that stands for an output. */
static inline wv_array *wvi_output_like(const wv_array *routine, int number) {
  return routine->inputs[routine->input_count - routine->output_count + number];
}

/* Tells its routine of an output that has just been made, and of one that is about to lose its input. */
void wvi_output_join(wv_array *output);
void wvi_output_leave(wv_array *output);

/* An output of a routine, with a reference for the caller; NULL if it is gone. */
wv_array *wvi_output_find(const wv_array *routine, int number);

#endif
