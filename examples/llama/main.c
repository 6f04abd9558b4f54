/* Chats with a model of the Llama family. */
#include <getopt.h>
#include <string.h>

#include "../output.h"
#include "adapter.h"
#include "chat.h"
#include "checkpoint.h"
#include "files.h"
#include "options.h"

#define DEFAULT_CONTEXT 4096

static const char usage[] =
    "usage: llama [OPTION...] MODEL [PROMPT]\n"
    "       llama --quantize FORMAT MODEL FILE.gguf\n"
    "Answers PROMPT, or else each line of the input. MODEL is a Hugging Face folder or a GGUF file.\n"
    "  --device NAME      cpu, gpu, rocm:1, ...; by default the best GPU, or else the CPU\n"
    "  --dtype NAME       of the activations and the cache: float32, bfloat16 or float16\n"
    "                     (on a GPU bfloat16; on the CPU float32, with a float16 cache)\n"
    "  --round yes|no     round the activations to 8 bits where they meet quantised weights (on the CPU)\n"
    "  --adapter FOLDER   apply a LoRA adapter, from finetune or the peft package\n"
    "  --context N        the tokens that the cache holds (4096, or the model's limit if that is less)\n"
    "  --tokens N         the most tokens in a reply (no limit)\n"
    "  --temperature T    0 always takes the likeliest token; above that, tokens are drawn (0.6)\n"
    "  --top-p P          draw from the likeliest tokens that together reach this probability (0.9)\n"
    "  --seed N           of the draws (0)\n"
    "  --system TEXT      the system message\n"
    "  --raw              continue the text, without the model's chat template\n"
    "  --perplexity FILE  measure how well the model predicts a text, instead of chatting\n"
    "  --quantize FORMAT  save the model in q4_0, q4_1, q5_0, q5_1, q8_0, q4_k, q5_k or q6_k,\n"
    "                     or in float32, bfloat16 or float16\n";

typedef struct {
  const char *device, *dtype, *adapter, *round, *model, *perplexity;
  const char *prompt; /* or the file to write */
  const weight_format *quantize;
  int64_t context;
  bool raw;
  chat_options chat;
} options;

static bool dtype_named(const char *name, wv_dtype *out) {
  static const wv_dtype known[] = {WV_FLOAT32, WV_BFLOAT16, WV_FLOAT16};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (strcmp(name, wv_dtype_name(*out = known[i])) == 0) return true;
  return REFUSE("--dtype takes float32, bfloat16 or float16, not \"%s\"", name);
}

static bool parse_option(int option, options *o) {
  sampling *how = &o->chat.how;
  switch (option) {
  case 'd': o->device = optarg; return true;
  case 'y': return dtype_named(o->dtype = optarg, &(wv_dtype){0});
  case 'a':
    o->round = optarg;
    return strcmp(optarg, "yes") == 0 || strcmp(optarg, "no") == 0 || REFUSE("--round takes yes or no");
  case 'q': return (o->quantize = weight_format_named(optarg)) || REFUSE("there is no format \"%s\"", optarg);
  case 'l': o->adapter = optarg; return true;
  case 'c': return parse_count("--context", 1, &o->context);
  case 'n': return parse_count("--tokens", 1, &o->chat.most_tokens);
  case 't': return parse_number("--temperature", &how->temperature);
  case 'p':
    return parse_number("--top-p", &how->top_p) && (how->top_p <= 1 || REFUSE("--top-p is at most 1"));
  case 's': return parse_count("--seed", 0, &how->seed);
  case 'm': o->chat.system = optarg; return true;
  case 'r': o->raw = true; return true;
  case 'x': o->perplexity = optarg; return true;
  default: return false;
  }
}

/* Returns the exit status, or -1 to go on. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                        {"dtype", required_argument, NULL, 'y'},
                                        {"round", required_argument, NULL, 'a'},
                                        {"quantize", required_argument, NULL, 'q'},
                                        {"adapter", required_argument, NULL, 'l'},
                                        {"context", required_argument, NULL, 'c'},
                                        {"tokens", required_argument, NULL, 'n'},
                                        {"temperature", required_argument, NULL, 't'},
                                        {"top-p", required_argument, NULL, 'p'},
                                        {"seed", required_argument, NULL, 's'},
                                        {"system", required_argument, NULL, 'm'},
                                        {"raw", no_argument, NULL, 'r'},
                                        {"perplexity", required_argument, NULL, 'x'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  bool sound = true;
  for (int option = 0; sound && (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (option == 'h') return fputs(usage, stdout), 0;
    sound = parse_option(option, o);
  }
  if (!sound || argc - optind < (o->quantize ? 2 : 1) || argc - optind > 2) return fputs(usage, stderr), 2;
  o->model = argv[optind];
  o->prompt = argv[optind + 1];
  return -1;
}

static void choose_arithmetic(const options *o, bool on_cpu, model *m) {
  m->dtype = on_cpu ? WV_FLOAT32 : WV_BFLOAT16;
  m->cache_dtype = on_cpu ? WV_FLOAT16 : WV_BFLOAT16;
  m->rounds_activations = o->round ? strcmp(o->round, "yes") == 0 : on_cpu;
  if (o->dtype && dtype_named(o->dtype, &m->dtype)) m->cache_dtype = m->dtype;
}

static bool use_model(options *o, const wv_dict *d, model *m) {
  if (o->context > m->context) return REFUSE("the model's context is %lld tokens", (long long)m->context);
  if (!o->context) o->context = m->context < DEFAULT_CONTEXT ? m->context : DEFAULT_CONTEXT;
  if (model_start(m, o->context) != WV_OK) return REFUSE("%s", wv_last_error());
  tokenizer *t = tokenizer_open(d, m->vocabulary);
  if (!t) return false;
  const language_model lm = {m, t, tokenizer_adds_start(t) ? token_at(d, KEY_START, m) : -1,
                             token_at(d, KEY_END, m), o->context};
  o->chat.template = o->raw ? NULL : wv_dict_metadata(d, KEY_TEMPLATE);
  const bool done = o->perplexity ? print_perplexity(&lm, o->perplexity) : chat(&lm, &o->chat, o->prompt);
  tokenizer_free(t);
  return done;
}

/* The adapter's matrices are converted once, and not for each token. */
static bool adapt(wv_scope *s, const char *folder, model *m) {
  adapter a = {0};
  return adapter_load(s, folder, &a) && adapter_attach(s, &a, m) && adapter_compute(m);
}

static bool run(wv_scope *s, options *o) {
  checkpoint c;
  if (wv_scope_error(s)) return REFUSE("%s", wv_scope_error(s));
  if (!checkpoint_open(s, o->model, &c)) return false;
  if (o->quantize) return checkpoint_save(o->device, &c, o->quantize, o->prompt);
  model m = {0};
  choose_arithmetic(o, strcmp(wv_scope_device(s), "cpu") == 0, &m);
  const bool done =
      model_load(s, &c, &m) && (!o->adapter || adapt(s, o->adapter, &m)) && use_model(o, c.dict, &m);
  model_free(&m);
  return done;
}

int main(int argc, char **argv) {
  options o = {
      .chat = {.how = {.temperature = 0.6, .top_k = INT64_MAX, .top_p = 0.9}, .most_tokens = INT64_MAX}};
  int status = parse(argc, argv, &o);
  if (status < 0) {
    wv_scope *s = wv_scope_open(o.device);
    status = run(s, &o) ? 0 : 1;
    wv_scope_close(s);
  }
  return finish_output("llama", status);
}
