/* Trains a 64-128-10 network with Adam to read the digits. See `usage` below. */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weave/short.h>

#include "output.h"
#include "ranks.h"

static const char usage[] =
    "usage: train_mlp [OPTION...] IMAGES.npy LABELS.npy\n"
    "Trains on the first 1500 images, of 64 pixels from 0 to 16, and tests on the rest.\n"
    "Under mpirun the ranks share each batch, and the first one reports and saves.\n"
    "  --device DEVICE  cpu, gpu, rocm[:N] or cuda[:N]; the default is the best present\n"
    "  --dtype DTYPE    float32 (the default) or bfloat16; the weights stay float32\n"
    "  --steps N        train until step N (1500)\n"
    "  --every N        print a progress line every N steps (100)\n"
    "  --seed N         for the first weights (0)\n"
    "  --save FILE      write a safetensors checkpoint at the end\n"
    "  --resume FILE    go on from a checkpoint\n"
    "  --help\n";

enum { PIXELS = 64, HIDDEN = 128, CLASSES = 10, TRAINING_ROWS = 1500, BATCH = 100 };
static const double rate = 3e-3;

enum { W1, B1, W2, B2, PARAMETERS };
static const char *const names[PARAMETERS] = {"w1", "b1", "w2", "b2"};
static const wv_dims shapes[PARAMETERS] = {
    {2, {PIXELS, HIDDEN}}, {1, {HIDDEN}}, {2, {HIDDEN, CLASSES}}, {1, {CLASSES}}};

typedef struct {
  const char *images, *labels, *device, *save, *resume;
  wv_dtype dtype;
  int64_t steps, every, seed;
} options;

/* What outlives a step's scope. */
typedef struct {
  wv_array *images, *labels, *loss;
  wv_dict *weights;
  wv_optimizer *adam;
  ranks team;
} trainer;

/* The logits, computed in the dtype of the images. */
static wv_array *network(wv_scope *s, const wv_dict *weights, wv_array *images) {
  wv_array *p[PARAMETERS];
  for (int i = 0; i < PARAMETERS; i++)
    p[i] = wv_astype(s, wv_dict_get(s, weights, names[i]), wv_dtype_of(images));
  wv_array *hidden = wv_relu(s, wv_add(s, wv_matmul(s, images, p[W1]), p[B1]));
  return wv_astype(s, wv_add(s, wv_matmul(s, hidden, p[W2]), p[B2]), WV_FLOAT32);
}

/* Some rows' share of a batch's mean loss. */
static wv_array *loss_of_rows(wv_scope *s, const trainer *t, int64_t first, int64_t count) {
  wv_array *logits = network(s, t->weights, wv_slice(s, t->images, 0, first, first + count, 1));
  wv_array *losses = wv_cross_entropy(s, logits, wv_slice(s, t->labels, 0, first, first + count, 1));
  return wv_divide(s, wv_sum(s, losses, WV_ALL_AXES, false), BATCH);
}

/* The scope is closed first, so that nothing holds the old weights, and the new ones take their memory. */
static wv_status train_step(trainer *t, const options *o) {
  wv_scope *s = wv_scope_open(o->device);
  const int64_t batch = wv_optimizer_steps(t->adam) % (TRAINING_ROWS / BATCH),
                first = BATCH * t->team.rank / t->team.count,
                end = BATCH * (t->team.rank + 1) / t->team.count;
  wv_array *loss = loss_of_rows(s, t, batch * BATCH + first, end - first);
  wv_dict *gradients = wv_grad_dict(s, loss, t->weights);
  wv_assign(&t->loss, sum_over_ranks(s, loss, &t->team));
  wv_optimizer_accumulate(t->adam, sum_each_over_ranks(s, gradients, &t->team), WV_ARRAYS(t->loss));
  wv_scope_close(s);
  return wv_optimizer_step(t->adam, rate);
}

static bool succeeded(wv_status status) {
  if (status != WV_OK) fprintf(stderr, "train_mlp: %s\n", wv_last_error());
  return status == WV_OK;
}

static bool refuse(const char *path, const char *reason) {
  fprintf(stderr, "train_mlp: %s %s\n", path, reason);
  return false;
}

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool train(trainer *t, const options *o) {
  if (t->team.count > 1 && t->team.rank == 0) printf("training on %d ranks\n", t->team.count);
  for (int64_t step = wv_optimizer_steps(t->adam); step < o->steps;) {
    const int64_t first = step;
    const double start = seconds();
    wv_status status;
    do status = train_step(t, o);
    while (status == WV_OK && ++step % o->every && step < o->steps);
    double loss = 0;
    if (!succeeded(status) || !succeeded(wv_item(t->loss, &loss))) return false;
    if (t->team.rank > 0) continue;
    printf("step %5" PRId64 ": loss %.6f, %.1f us a step, %" PRId64 " bytes, %" PRId64 " nodes, %" PRId64
           " kernels compiled\n",
           step, loss, 1e6 * (seconds() - start) / (double)(step - first),
           wv_stat(o->device, WV_STAT_BYTES_ACTIVE), wv_stat(o->device, WV_STAT_NODES_LIVE),
           wv_stat(o->device, WV_STAT_KERNELS_COMPILED));
    fflush(stdout);
  }
  return true;
}

static bool test(wv_scope *s, const trainer *t) {
  wv_array *logits = network(s, t->weights, wv_slice(s, t->images, 0, TRAINING_ROWS, WV_NONE, 1));
  wv_array *right =
      wv_equal(s, wv_argmax(s, logits, 1, false), wv_slice(s, t->labels, 0, TRAINING_ROWS, WV_NONE, 1));
  double share = 0;
  if (!succeeded(wv_item(wv_mean(s, right, WV_ALL_AXES, false), &share))) return false;
  printf("accuracy %.1f%% on %" PRId64 " test images, on %s\n", 100 * share, wv_size(right),
         wv_scope_device(s));
  return true;
}

static bool has_shape(const wv_array *a, wv_dims shape) {
  return wv_ndim(a) == shape.n && memcmp(wv_shape(a).at, shape.at, (size_t)shape.n * sizeof *shape.at) == 0;
}

static bool load_data(wv_scope *s, trainer *t, const options *o) {
  wv_array *images = wv_load_npy(s, o->images), *labels = wv_load_npy(s, o->labels);
  if (!succeeded(wv_eval(WV_ARRAYS(images, labels)))) return false;
  const int64_t count = wv_dim(images, 0);
  if (!has_shape(images, WV_DIMS(count, PIXELS)) || count <= TRAINING_ROWS ||
      wv_dtype_of(images) > WV_FLOAT64)
    return refuse(o->images, "does not hold more than 1500 rows of 64 real numbers");
  if (!has_shape(labels, WV_DIMS(count)) || wv_dtype_of(labels) > WV_UINT64)
    return refuse(o->labels, "does not hold one integer for each image");
  wv_assign(&t->images, wv_astype(s, wv_divide(s, images, 16.0), o->dtype));
  wv_assign(&t->labels, wv_astype(s, labels, WV_INT64));
  return succeeded(wv_eval(WV_ARRAYS(t->images, t->labels)));
}

static void start_afresh(wv_scope *s, trainer *t, const options *o) {
  for (int i = 0; i < PARAMETERS; i++) {
    wv_array *key = wv_random_fold_in(s, wv_random_key(s, (uint64_t)o->seed), (uint64_t)i);
    const double bound = sqrt(6.0 / (double)(shapes[i].at[0] + shapes[i].at[1]));
    wv_dict_set(t->weights, names[i],
                shapes[i].n == 2 ? wv_random_uniform(s, key, -bound, bound, shapes[i], WV_FLOAT32)
                                 : wv_zeros(s, shapes[i], WV_FLOAT32));
  }
}

/* A whole number that is not negative, or else -1. */
static int64_t count_in(const char *text) {
  char *end = NULL;
  const int64_t value = text ? strtoll(text, &end, 10) : -1;
  return value < 0 || value == INT64_MAX || end == text || *end ? -1 : value;
}

static bool resume(wv_scope *s, trainer *t, const char *path) {
  const wv_dict *checkpoint = wv_load_safetensors(s, path, NULL);
  if (!succeeded(wv_dict_status(checkpoint))) return false;
  return succeeded(wv_optimizer_restore(t->adam, checkpoint)) ||
         refuse(path, "is not a checkpoint of this network");
}

static bool run(trainer *t, const options *o) {
  wv_scope *outer = wv_scope_open(o->device), *s = wv_scope_open(o->device);
  t->weights = wv_dict_new(outer);
  t->adam = wv_adamw(outer, t->weights, 0.9, 0.999, 1e-8, 0);
  start_afresh(s, t, o);
  bool sound = load_data(s, t, o) && (!o->resume || resume(s, t, o->resume));
  wv_scope_close(s);
  sound = sound && train(t, o);
  if (sound && t->team.rank == 0)
    sound = test(outer, t) &&
            (!o->save || succeeded(wv_save_safetensors(wv_optimizer_state(outer, t->adam), o->save)));
  wv_scope_close(outer);
  return sound;
}

/* Returns -1 to go on, or else the exit status. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {
      {"device", 1, NULL, 'd'}, {"dtype", 1, NULL, 't'}, {"steps", 1, NULL, 'n'},
      {"every", 1, NULL, 'e'},  {"seed", 1, NULL, 'k'},  {"save", 1, NULL, 's'},
      {"resume", 1, NULL, 'r'}, {"help", 0, NULL, 'h'},  {NULL, 0, NULL, 0}};
  const char *dtype = "float32", *fault = NULL;
  for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) switch (option) {
    case 'd': o->device = optarg; break;
    case 't': dtype = optarg; break;
    case 'n': o->steps = count_in(optarg); break;
    case 'e': o->every = count_in(optarg); break;
    case 'k': o->seed = count_in(optarg); break;
    case 's': o->save = optarg; break;
    case 'r': o->resume = optarg; break;
    case 'h': fputs(usage, stdout); return 0;
    default: fputs(usage, stderr); return 2;
    }
  o->dtype = strcmp(dtype, "bfloat16") == 0 ? WV_BFLOAT16 : WV_FLOAT32;
  if (argc - optind != 2) fault = "give the images and the labels";
  if (strcmp(dtype, wv_dtype_name(o->dtype)) != 0) fault = "--dtype is float32 or bfloat16";
  if (o->steps < 0 || o->seed < 0) fault = "--steps and --seed are whole numbers from 0";
  if (o->every < 1) fault = "--every is a whole number from 1";
  if (fault) {
    fprintf(stderr, "train_mlp: %s\n%s", fault, usage);
    return 2;
  }
  o->images = argv[optind];
  o->labels = argv[optind + 1];
  return -1;
}

int main(int argc, char **argv) {
  options o = {.steps = 1500, .every = 100};
  const int status = parse(argc, argv, &o);
  if (status >= 0) return finish_output("train_mlp", status);
  trainer t = {0};
  const bool sound = succeeded(join_ranks(&t.team)) && run(&t, &o);
  leave_ranks(&t.team);
  wv_assign(&t.images, NULL);
  wv_assign(&t.labels, NULL);
  wv_assign(&t.loss, NULL);
  return finish_output("train_mlp", sound ? 0 : 1);
}
