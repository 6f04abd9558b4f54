/* Byte-pair encoding, of bytes as in GPT-2 and Llama 3, or of characters as in Llama 2. */
#ifndef TEXT_TOKENIZER_H
#define TEXT_TOKENIZER_H

#include <stdio.h>

#include "vocabulary.h"

typedef struct tokenizer tokenizer;

/* From the metadata of vocabulary.h, which must outlive it. On failure it says why on stderr, and returns
 * NULL. */
tokenizer *tokenizer_open(const wv_dict *d, int64_t vocabulary);
void tokenizer_free(tokenizer *t);

/* The most tokens that a text of so many bytes can have. */
static inline size_t most_tokens(size_t bytes) { return 3 * bytes + 3; }

/* Turns UTF-8 text into tokens; the spelling of a special token stands for it. Returns their number, or -1
 * after saying why. */
int64_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens);

/* Whether the model expects its start token before a text. */
bool tokenizer_adds_start(const tokenizer *t);

/* Whether it is a special token that marks a place in a text, such as its end. */
bool tokenizer_is_control(const tokenizer *t, int64_t token);

/* Writes a token's bytes, which may be only part of a character. The first of a text loses the space that
 * encoding has added. */
void tokenizer_write(const tokenizer *t, int64_t token, bool is_first, FILE *out);

#endif
