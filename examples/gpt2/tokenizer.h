/* GPT-2's byte-pair encoding. */
#ifndef GPT2_TOKENIZER_H
#define GPT2_TOKENIZER_H

#include <stdint.h>
#include <stdio.h>

typedef struct tokenizer tokenizer;

/* Reads vocab.json and merges.txt from a folder. On failure it says why on stderr, and returns NULL. */
tokenizer *tokenizer_load(const char *folder, int64_t vocabulary);
void tokenizer_free(tokenizer *t);

/* Turns UTF-8 text into at most strlen(text) tokens. Returns their number, or -1 after saying why. */
int64_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens);

/* Writes a token's bytes, which may be only part of a character. */
void tokenizer_write(const tokenizer *t, int64_t token, FILE *out);

#endif
