/* Checks of a language model against what the transformers package gave; see the Python files beside them. */
#ifndef WEAVE_TESTS_ANSWERS_H
#define WEAVE_TESTS_ANSWERS_H

#include "files.h"
#include "tests/core/checks.h"
#include "tokenizer.h"

/* Returns the length of a list of integers. */
int64_t read_list(const json_t *list, int64_t *out);

/* That each of the texts becomes the same tokens, and that those are written as the text. */
void check_texts(const json_t *answers, const tokenizer *words);

/* Computes the logits in a slot, which it clears. They are those after the tokens from `position` on. It
 * raises `worst` to their largest error, and returns the likeliest token after the last. */
int64_t check_logits(const json_t *answers, wv_array **logits, int64_t position, double *worst);

#endif
