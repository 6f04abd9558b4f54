/* Continues a text with GPT-2, a token at a time. */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../output.h"
#include "decoding.h"
#include "files.h"
#include "model.h"
#include "options.h"
#include "tokenizer.h"

static const char usage[] =
    "usage: gpt2 [OPTION...] MODEL_DIR PROMPT\n"
    "Continues PROMPT. MODEL_DIR holds config.json, model.safetensors, vocab.json and merges.txt, as "
    "published\n"
    "for openai-community/gpt2 or distilbert/distilgpt2.\n"
    "  --device NAME    cpu, gpu, rocm:1, ...; by default the best GPU, or else the CPU\n"
    "  --tokens N       the most tokens to add (50)\n"
    "  --temperature T  0 always takes the likeliest token; above that, tokens are drawn (0)\n"
    "  --top-k K        draw from the K likeliest tokens only (all)\n"
    "  --seed N         of the draws (0)\n"
    "  --stats          report the speed and the memory on stderr\n";

typedef struct {
  const char *device, *folder, *prompt;
  int64_t tokens;
  sampling how;
  bool stats;
} options;

/* Returns the exit status, or -1 to go on. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                        {"tokens", required_argument, NULL, 'n'},
                                        {"temperature", required_argument, NULL, 't'},
                                        {"top-k", required_argument, NULL, 'k'},
                                        {"seed", required_argument, NULL, 's'},
                                        {"stats", no_argument, NULL, 'v'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  bool sound = true;
  for (int option = 0; sound && (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    switch (option) {
    case 'd': o->device = optarg; break;
    case 'n': sound = parse_count("--tokens", 1, &o->tokens); break;
    case 't': sound = parse_number("--temperature", &o->how.temperature); break;
    case 'k': sound = parse_count("--top-k", 1, &o->how.top_k); break;
    case 's': sound = parse_count("--seed", 0, &o->how.seed); break;
    case 'v': o->stats = true; break;
    case 'h': fputs(usage, stdout); return 0;
    default: sound = false;
    }
  }
  if (!sound || argc - optind != 2) {
    fputs(usage, stderr);
    return 2;
  }
  o->folder = argv[optind];
  o->prompt = argv[optind + 1];
  return -1;
}

static int by_value(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static void report_resident_memory(void) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status) return;
  for (char line[256]; fgets(line, sizeof line, status);)
    if (strncmp(line, "VmHWM:", 6) == 0)
      fprintf(stderr, "peak resident: %lld bytes\n", 1024 * strtoll(line + 6, NULL, 10));
  fclose(status);
}

/* The first time is the prompt's. */
static void report(const options *o, double *times, int64_t count) {
  double total = 0;
  for (int64_t i = 1; i < count; i++) total += times[i];
  qsort(times + 1, (size_t)count - 1, sizeof *times, by_value);
  fprintf(stderr, "prompt: %.1f ms\n", 1e3 * times[0]);
  if (count > 1)
    fprintf(stderr, "decoding: %" PRId64 " tokens, %.1f a second, median %.3f ms\n", count - 1,
            (double)(count - 1) / total, 1e3 * times[1 + (count - 1) / 2]);
  fprintf(stderr, "peak memory: %" PRId64 " bytes\nkernels compiled: %" PRId64 "\n",
          wv_stat(o->device, WV_STAT_BYTES_PEAK), wv_stat(o->device, WV_STAT_KERNELS_COMPILED));
  report_resident_memory();
}

static wv_array *forward(wv_scope *s, void *m, wv_array *tokens) { return model_forward(s, m, tokens, 1); }

static bool generate(const options *o, model *m, const tokenizer *t, wv_array *prompt, int64_t limit) {
  double *times = calloc((size_t)limit, sizeof *times);
  if (!times) return REFUSE("out of memory");
  const decoder d = {o->device, o->how, m, forward, &m->position};
  wv_array *last = NULL;
  wv_assign(&last, prompt);
  int64_t count = 0, batch = 1, tokens[MAX_BATCH];
  for (bool ended = false; count < limit && !ended && batch; fflush(stdout)) {
    const double start = seconds();
    batch = next_tokens(&d, &last, count ? limit - count : 1, tokens);
    const double spent = seconds() - start;
    for (int64_t i = 0; i < batch && !ended; i++) {
      times[count++] = spent / (double)batch;
      ended = tokens[i] == m->end_of_text;
      if (!ended) tokenizer_write(t, tokens[i], false, stdout);
    }
  }
  putchar('\n');
  fflush(stdout);
  if (!batch)
    complain("%s", wv_last_error());
  else if (o->stats)
    report(o, times, count);
  wv_assign(&last, NULL);
  free(times);
  return batch != 0;
}

/* `tokens` has room for those of the prompt, and one more. */
static bool continue_prompt(wv_scope *s, const options *o, model *m, const tokenizer *t, int64_t *tokens) {
  int64_t count = tokenizer_encode(t, o->prompt, tokens);
  if (count < 0) return false;
  if (count == 0 && m->end_of_text < 0) return REFUSE("the prompt is empty");
  if (count == 0) tokens[count++] = m->end_of_text;
  if (count > m->context)
    return REFUSE("the prompt has %" PRId64 " tokens, and the model takes %" PRId64, count, m->context);
  /* The last token is written, but never read by the model. */
  const int64_t room = m->context - count + 1, limit = o->tokens < room ? o->tokens : room;
  if (limit < o->tokens) complain("the model's context leaves room for %" PRId64 " tokens", limit);
  if (model_start(m, count + limit - 1) != WV_OK) return REFUSE("%s", wv_last_error());
  fputs(o->prompt, stdout);
  return generate(o, m, t, wv_from_host(s, tokens, WV_DIMS(count), WV_INT64), limit);
}

int main(int argc, char **argv) {
  options o = {.tokens = 50, .how = {.top_k = INT64_MAX, .top_p = 1}};
  const int status = parse(argc, argv, &o);
  if (status >= 0) return finish_output("gpt2", status);
  wv_scope *s = wv_scope_open(o.device);
  model m = {0};
  tokenizer *t = NULL;
  int64_t *tokens = calloc(most_tokens(strlen(o.prompt)), sizeof *tokens);
  const bool ready = (tokens || REFUSE("out of memory")) &&
                     (!wv_scope_error(s) || REFUSE("%s", wv_scope_error(s))) && model_load(s, o.folder, &m);
  wv_dict *words = wv_dict_new(s);
  if (ready && vocabulary_from_gpt2_files(words, o.folder, m.vocabulary))
    t = tokenizer_open(words, m.vocabulary);
  const bool done = t && continue_prompt(s, &o, &m, t, tokens);
  free(tokens);
  tokenizer_free(t);
  model_free(&m);
  wv_scope_close(s);
  return finish_output("gpt2", done ? 0 : 1);
}
