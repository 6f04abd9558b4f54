/* What the program does with a model. On failure, each function here says why on stderr. */
#ifndef LLAMA_CHAT_H
#define LLAMA_CHAT_H

#include "decoding.h"
#include "model.h"
#include "tokenizer.h"

typedef struct {
  model *model;
  const tokenizer *tokenizer;
  int64_t start, end; /* the token that goes before a text and the one that ends it; or -1 */
  int64_t capacity;   /* of the cache */
} language_model;

typedef struct {
  const char *template; /* NULL to continue the text as it is */
  const char *system;
  sampling how;
  int64_t most_tokens; /* in a reply */
} chat_options;

/* Answers one prompt, or if that is NULL each line of stdin, and reports the speed on stderr. */
bool chat(const language_model *lm, const chat_options *o, const char *prompt);

/* Prints the perplexity of a text file, which is cut into pieces of the cache's capacity. */
bool print_perplexity(const language_model *lm, const char *file);

#endif
