/* Classifies pictures with a ResNet from timm. */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../output.h"
#include "decode.h"
#include "files.h"
#include "model.h"
#include "options.h"
#include "preprocess.h"

static const char usage[] =
    "usage: resnet FOLDER PICTURE... [OPTION...]\n"
    "FOLDER has the config.json and model.safetensors of a model such as timm/resnet18.a1_in1k.\n"
    "A PICTURE is a JPEG or a PNG.\n"
    "  --device NAME    where to compute (the best one present)\n"
    "  --top N          how many classes to show for each picture (5)\n"
    "  --labels FILE    the names of the classes: a line for each, or a .json file with id2label\n"
    "  --logits FILE    also save all the logits, as .npy\n"
    "  --time N         run the model N more times, and show the median time\n";

typedef struct {
  const char *folder, *device, *labels, *logits;
  char **pictures;
  size_t count;
  int64_t top, runs;
} settings;

static bool has_extension(const char *file, const char *extension) {
  const char *dot = strrchr(file, '.');
  return dot && strcmp(dot, extension) == 0;
}

static bool parse(int argc, char **argv, settings *out) {
  static const struct option options[] = {{"top", required_argument, NULL, 'k'},
                                          {"labels", required_argument, NULL, 'l'},
                                          {"logits", required_argument, NULL, 'o'},
                                          {"time", required_argument, NULL, 't'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  *out = (settings){.top = 5};
  bool sound = true;
  for (int option; sound && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) switch (option) {
    case 'k': sound = parse_count("--top", 1, &out->top); break;
    case 't': sound = parse_count("--time", 1, &out->runs); break;
    case 'd': out->device = optarg; break;
    case 'l': out->labels = optarg; break;
    case 'o':
      /* So that a slip on the command line cannot overwrite a picture. */
      out->logits = optarg;
      sound = has_extension(optarg, ".npy") || REFUSE("--logits takes a name that ends in .npy");
      break;
    case 'h': fputs(usage, stdout); exit(finish_output("resnet", 0));
    default: sound = false;
    }
  if (!sound || argc - optind < 2) return false;
  out->folder = argv[optind];
  out->pictures = argv + optind + 1;
  out->count = (size_t)(argc - optind - 1);
  return true;
}

static path key_of(int64_t class) {
  path key;
  snprintf(key.text, sizeof key.text, "%" PRId64, class);
  return key;
}

/* An object with a name for each class's number, or NULL after a complaint. */
static json_t *load_labels(const char *file, int64_t classes) {
  char *text = load_text(file), *rest = text;
  if (!text) return NULL;
  json_t *labels;
  if (has_extension(file, ".json")) {
    json_t *config = json_loads(text, 0, NULL);
    labels = json_incref(json_object_get(config, "id2label"));
    json_decref(config);
  } else {
    labels = json_object();
    for (int64_t i = 0; rest && *rest; i++) {
      const char *line = strsep(&rest, "\n");
      json_object_set_new(labels, key_of(i).text, json_stringn_nocheck(line, strcspn(line, "\r")));
    }
  }
  free(text);
  if (json_object_size(labels) == (size_t)classes) return labels;
  complain("%s names %zu classes, but the model has %" PRId64, file, json_object_size(labels), classes);
  json_decref(labels);
  return NULL;
}

/* Each picture is freed once it is scaled. NULL after a complaint. */
static wv_array *load_batch(wv_scope *s, const settings *o, const preprocessing *p) {
  wv_array **inputs = calloc(o->count, sizeof(wv_array *));
  bool sound = inputs || REFUSE("out of memory");
  for (size_t i = 0; sound && i < o->count; i++) {
    wv_scope *own = wv_scope_open(wv_scope_device(s));
    wv_array *picture = load_picture(own, o->pictures[i]);
    wv_array *input = picture ? wv_stop_gradient(own, preprocess(own, p, picture)) : NULL;
    sound = input && (wv_eval(&input, 1) == WV_OK || REFUSE("%s", wv_last_error()));
    if (sound) inputs[i] = wv_hold(s, input);
    wv_scope_close(own);
  }
  wv_array *batch = sound ? wv_stack(s, inputs, o->count, 0) : NULL;
  free((void *)inputs);
  return batch;
}

static bool show_classes(wv_scope *s, const settings *o, const json_t *labels, wv_array *logits) {
  const int64_t classes = wv_dim(logits, 1), top = o->top < classes ? o->top : classes;
  wv_array *order = wv_slice(s, wv_argsort(s, wv_negative(s, logits), 1), 1, 0, top, 1);
  wv_array *chances = wv_take_along_axis(s, wv_softmax(s, logits, 1), order, 1);
  const size_t count = o->count * (size_t)top;
  int64_t *numbers = calloc(count + 1, sizeof *numbers);
  double *shares = calloc(count + 1, sizeof *shares);
  bool sound = (numbers && shares) || REFUSE("out of memory");
  if (sound && (wv_read(order, numbers, count, WV_INT64) != WV_OK ||
                wv_read(chances, shares, count, WV_FLOAT64) != WV_OK))
    sound = REFUSE("%s", wv_last_error());
  for (size_t i = 0; sound && i < count; i++) {
    if (i % (size_t)top == 0) puts(o->pictures[i / (size_t)top]);
    const char *name = text_at(labels, key_of(numbers[i]).text);
    printf("%6.2f%%  %4" PRId64 "%s%s\n", 100 * shares[i], numbers[i], *name ? "  " : "", name);
  }
  free(numbers);
  free(shares);
  return sound;
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static bool show_time(wv_scope *s, const model *m, wv_array *batch, int64_t runs) {
  double *times = calloc((size_t)runs, sizeof *times), median = 0;
  if (!times) return REFUSE("out of memory");
  wv_status status = wv_eval(&batch, 1);
  for (int64_t i = 0; i < runs && status == WV_OK; i++) {
    const double start = now();
    wv_scope *step = wv_scope_open(wv_scope_device(s));
    status = wv_eval(WV_ARRAYS(model_forward(step, m, batch)));
    wv_scope_close(step);
    times[i] = now() - start;
  }
  if (status == WV_OK)
    status =
        wv_item(wv_median(s, wv_from_host(s, times, WV_DIMS(runs), WV_FLOAT64), WV_ALL_AXES, false), &median);
  free(times);
  if (status == WV_OK)
    printf("%.3f ms for a batch of %" PRId64 " on %s\n", 1e3 * median, wv_dim(batch, 0), wv_scope_device(s));
  return status == WV_OK || REFUSE("%s", wv_last_error());
}

static bool classify(wv_scope *s, const settings *o, const json_t *config) {
  model m;
  preprocessing p;
  if (!model_load(s, o->folder, config, &m) || !read_preprocessing(config, &p)) return false;
  wv_array *batch = load_batch(s, o, &p);
  if (!batch) return false;
  wv_array *logits = model_forward(s, &m, batch);
  if (wv_eval(&logits, 1) != WV_OK) return REFUSE("%s", wv_last_error());
  json_t *labels = o->labels ? load_labels(o->labels, wv_dim(logits, 1)) : NULL;
  const bool shown = (labels || !o->labels) && show_classes(s, o, labels, logits);
  json_decref(labels);
  if (shown && o->logits && wv_save_npy(logits, o->logits) != WV_OK) return REFUSE("%s", wv_last_error());
  return shown && (!o->runs || show_time(s, &m, batch, o->runs));
}

int main(int argc, char **argv) {
  settings o;
  if (!parse(argc, argv, &o)) {
    fputs(usage, stderr);
    return 2;
  }
  json_t *config = load_object(o.folder, "config.json");
  if (!config) return 1;
  wv_scope *s = wv_scope_open(o.device);
  const bool done = (!wv_scope_error(s) || REFUSE("%s", wv_scope_error(s))) && classify(s, &o, config);
  wv_scope_close(s);
  json_decref(config);
  return finish_output("resnet", !done);
}
