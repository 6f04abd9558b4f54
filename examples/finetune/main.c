/* Fine-tunes a model of the Llama family on a text, by LoRA. */
#include <getopt.h>
#include <string.h>

#include "../output.h"
#include "checkpoint.h"
#include "files.h"
#include "options.h"
#include "run.h"

static const char usage[] =
    "usage: finetune [OPTION...] MODEL TEXT FOLDER\n"
    "Trains a LoRA adapter on a text file, and saves it in FOLDER for `llama --adapter` and the peft "
    "package.\n"
    "MODEL is a Hugging Face folder or a GGUF file. After an interrupt, the same command goes on.\n"
    "Under mpirun the ranks share each batch, and the first one reports and saves.\n"
    "  --device NAME    cpu, gpu, rocm:1, ...; by default the best GPU, or else the CPU\n"
    "  --dtype NAME     of the activations: float32 or bfloat16 (on a GPU bfloat16; on the CPU float32)\n"
    "  --steps N        train until step N (one pass over the text)\n"
    "  --length N       the tokens in a sequence (256)\n"
    "  --batch N        the sequences in a step, a multiple of the ranks (one for each rank)\n"
    "  --rate X         AdamW's learning rate (0.0002)\n"
    "  --max-norm X     clip the gradient to this norm; 0 does not clip (1)\n"
    "  --rank N         of the adapter's matrices (8)\n"
    "  --alpha X        the adapter is scaled by this over the rank (16)\n"
    "  --targets LIST   all (the default), or some of "
    "q_proj,k_proj,v_proj,o_proj,gate_proj,up_proj,down_proj\n"
    "  --checkpoints    compute each layer twice, and keep far fewer activations\n"
    "  --in-order       do not shuffle the sequences\n"
    "  --seed N         of the first weights and the order (0)\n"
    "  --save-every N   the steps between saves (50)\n";

typedef struct {
  const char *device, *dtype, *text;
  int64_t seed;
  double alpha;
  run run;
} options;

static bool parse_option(int option, options *o) {
  run *r = &o->run;
  switch (option) {
  case 'd': o->device = optarg; return true;
  case 'y':
    o->dtype = optarg;
    return strcmp(optarg, "float32") == 0 || strcmp(optarg, "bfloat16") == 0 ||
           REFUSE("--dtype takes float32 or bfloat16");
  case 'n':
    return parse_count("--steps", 0, &r->steps) && (r->steps <= INT32_MAX || REFUSE("--steps is too large"));
  case 'l': return parse_count("--length", 1, &r->corpus.length);
  case 'b':
    return parse_count("--batch", 1, &r->batch) && (r->batch <= MAX_SIZE || REFUSE("--batch is too large"));
  case 'r': return parse_number("--rate", &r->rate);
  case 'm': return parse_number("--max-norm", &r->max_norm);
  case 'k':
    return parse_count("--rank", 1, &r->adapter.rank) &&
           (r->adapter.rank <= MAX_SIZE || REFUSE("--rank is too large"));
  case 'a': return parse_number("--alpha", &o->alpha);
  case 't': return parse_targets(optarg, &r->adapter.targets);
  case 'c': r->model.has_checkpoints = true; return true;
  case 'o': r->corpus.in_order = true; return true;
  case 's': return parse_count("--seed", 0, &o->seed);
  case 'e': return parse_count("--save-every", 1, &r->save_every);
  default: return false;
  }
}

/* Returns the exit status, or -1 to go on. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {
      {"device", 1, NULL, 'd'},   {"dtype", 1, NULL, 'y'},       {"steps", 1, NULL, 'n'},
      {"length", 1, NULL, 'l'},   {"batch", 1, NULL, 'b'},       {"rate", 1, NULL, 'r'},
      {"max-norm", 1, NULL, 'm'}, {"rank", 1, NULL, 'k'},        {"alpha", 1, NULL, 'a'},
      {"targets", 1, NULL, 't'},  {"checkpoints", 0, NULL, 'c'}, {"in-order", 0, NULL, 'o'},
      {"seed", 1, NULL, 's'},     {"save-every", 1, NULL, 'e'},  {"help", 0, NULL, 'h'},
      {NULL, 0, NULL, 0}};
  bool sound = parse_targets("all", &o->run.adapter.targets);
  for (int option = 0; sound && (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (option == 'h') return fputs(usage, stdout), 0;
    sound = parse_option(option, o);
  }
  if (!sound || argc - optind != 3) return fputs(usage, stderr), 2;
  o->run.base = argv[optind];
  o->text = argv[optind + 1];
  o->run.folder = argv[optind + 2];
  o->run.adapter.scale = o->alpha / (double)o->run.adapter.rank;
  o->run.corpus.seed = (uint64_t)o->seed;
  return -1;
}

static bool load_text_for(options *o, const wv_dict *d) {
  run *r = &o->run;
  if (r->corpus.length > r->model.context)
    return REFUSE("the model's context is %lld tokens", (long long)r->model.context);
  tokenizer *t = tokenizer_open(d, r->model.vocabulary);
  if (!t) return false;
  r->corpus.start = tokenizer_adds_start(t) ? token_at(d, KEY_START, &r->model) : -1;
  const bool sound = corpus_load(&r->corpus, t, o->text);
  tokenizer_free(t);
  if (r->steps < 0) r->steps = (r->corpus.count + r->batch - 1) / r->batch;
  return sound;
}

static bool prepare(wv_scope *s, options *o) {
  run *r = &o->run;
  if (wv_scope_error(s)) return REFUSE("%s", wv_scope_error(s));
  if (!r->batch) r->batch = r->team.count;
  if (r->batch % r->team.count) return REFUSE("--batch is not a multiple of the %d ranks", r->team.count);
  const bool is_wide = o->dtype ? strcmp(o->dtype, "float32") == 0 : strcmp(wv_scope_device(s), "cpu") == 0;
  r->model.dtype = is_wide ? WV_FLOAT32 : WV_BFLOAT16;
  checkpoint c;
  return checkpoint_open(s, r->base, &c) && model_load(s, &c, &r->model) && load_text_for(o, c.dict) &&
         adapter_create(s, &r->model, r->corpus.seed, &r->adapter);
}

static void note_signal(int number) { stop_signal = number; }

/* A second signal ends the program at once, and the last save stands. */
static void catch_interrupts(void) {
  const struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
}

int main(int argc, char **argv) {
  options o = {.alpha = 16,
               .run = {.steps = -1,
                       .save_every = 50,
                       .rate = 2e-4,
                       .max_norm = 1,
                       .adapter.rank = 8,
                       .corpus.length = 256}};
  int status = parse(argc, argv, &o);
  if (status >= 0) return finish_output("finetune", status);
  const bool has_joined = join_ranks(&o.run.team) == WV_OK || REFUSE("%s", wv_last_error());
  wv_scope *s = wv_scope_open(o.device);
  status = has_joined && prepare(s, &o) ? (catch_interrupts(), train(s, &o.run)) : 1;
  leave_ranks(&o.run.team);
  corpus_free(&o.run.corpus);
  model_free(&o.run.model);
  wv_scope_close(s);
  return finish_output("finetune", status);
}
