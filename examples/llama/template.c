#include "template.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  const char *before, *after;
} frame;

struct chat_format {
  const char *mark;
  frame system, user;
  const char *after_reply;
  bool system_in_turn; /* the system message starts the user's first */
};

#define HEADER(role) "<|start_header_id|>" role "<|end_header_id|>\n\n"

static const chat_format formats[] = {
    {"<|im_start|>", /* ChatML */
     {"<|im_start|>system\n", "<|im_end|>\n"},
     {"<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n"},
     "<|im_end|>\n",
     false},
    {"<|start_header_id|>", /* Llama 3 */
     {HEADER("system"), "<|eot_id|>"},
     {HEADER("user"), "<|eot_id|>" HEADER("assistant")},
     "<|eot_id|>",
     false},
    {"<|user|>",
     {"<|system|>\n", "</s>\n"},
     {"<|user|>\n", "</s>\n<|assistant|>\n"},
     "</s>\n",
     false},                                                                                 /* Zephyr */
    {"<<SYS>>", {"<<SYS>>\n", "\n<</SYS>>\n\n"}, {"[INST] ", " [/INST]"}, " </s><s>", true}, /* Llama 2 */
    {"[INST]", {"", "\n\n"}, {"[INST] ", " [/INST]"}, "</s>", true}};                        /* Mistral */

const chat_format *chat_format_of(const char *template) {
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (strstr(template, formats[i].mark)) return &formats[i];
  return NULL;
}

/* A system message that stands whole in one of the template's string literals. */
static const char *own_system(const char *template, frame system, int *out_length) {
  for (const char *at = template; *system.before && (at = strstr(at, system.before));) {
    at += strlen(system.before);
    const char *end = strstr(at, system.after);
    if (!end || strcspn(at, "'\"{") < (size_t)(end - at)) continue;
    *out_length = (int)(end - at);
    return at;
  }
  return NULL;
}

char *chat_turn(const char *template, const char *system, const char *user, bool is_first) {
  const chat_format *f = chat_format_of(template);
  int length = system ? (int)strlen(system) : 0;
  if (!system) system = own_system(template, f->system, &length);
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&text, &bytes);
  if (!out) return NULL;
  if (!is_first) fputs(f->after_reply, out);
  if (f->system_in_turn) fputs(f->user.before, out);
  if (is_first && length) fprintf(out, "%s%.*s%s", f->system.before, length, system, f->system.after);
  fprintf(out, "%s%s%s", f->system_in_turn ? "" : f->user.before, user, f->user.after);
  fclose(out);
  return text;
}
