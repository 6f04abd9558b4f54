#include "adapter.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "checkpoint.h"
#include "files.h"

#define CONFIG "adapter_config.json"

static const struct {
  const char *group, *name;
  size_t offset; /* of its layer in a block */
  bool is_rotated;
} targets[] = {{"self_attn", "q_proj", offsetof(block, query), true},
               {"self_attn", "k_proj", offsetof(block, key), true},
               {"self_attn", "v_proj", offsetof(block, value), false},
               {"self_attn", "o_proj", offsetof(block, attention_out), false},
               {"mlp", "gate_proj", offsetof(block, gate), false},
               {"mlp", "up_proj", offsetof(block, up), false},
               {"mlp", "down_proj", offsetof(block, down), false}};

enum { TARGETS = sizeof targets / sizeof *targets };

/* A layer that an adapter may change. */
typedef struct {
  layer *layer;
  int target;
  char a[96], b[96]; /* the names of its matrices */
} site;

/* A model has depth * TARGETS of them. */
static site site_at(const model *m, int64_t number) {
  site s = {.target = (int)(number % TARGETS)};
  s.layer = (layer *)((char *)&m->blocks[number / TARGETS] + targets[s.target].offset);
  for (int i = 0; i < 2; i++)
    snprintf(i ? s.b : s.a, sizeof s.a, "base_model.model.model.layers.%" PRId64 ".%s.%s.lora_%c.weight",
             number / TARGETS, targets[s.target].group, targets[s.target].name, "AB"[i]);
  return s;
}

bool parse_targets(const char *text, unsigned *out) {
  *out = strcmp(text, "all") == 0 ? (1U << TARGETS) - 1 : 0;
  for (bool more = !*out; more;) {
    const size_t length = strcspn(text, ",");
    int t = 0;
    while (t < TARGETS && (strlen(targets[t].name) != length || strncmp(text, targets[t].name, length) != 0))
      t++;
    if (t == TARGETS) return REFUSE("no layer is named \"%.*s\"", (int)length, text);
    *out |= 1U << t;
    more = text[length] != 0;
    text += length + more;
  }
  return true;
}

bool adapter_create(wv_scope *s, const model *m, uint64_t seed, adapter *a) {
  a->weights = wv_dict_new(s);
  wv_scope *own = wv_scope_open(wv_scope_device(s));
  for (int64_t i = 0; i < m->depth * TARGETS; i++) {
    const site at = site_at(m, i);
    if (!(a->targets >> at.target & 1)) continue;
    const int64_t outputs = wv_dim(at.layer->weight, 0), inputs = wv_dim(at.layer->weight, 1);
    const double bound = 1 / sqrt((double)inputs);
    wv_array *key = wv_random_fold_in(own, wv_random_key(own, seed), (uint64_t)i);
    wv_array *pair[] = {wv_random_uniform(own, key, -bound, bound, WV_DIMS(a->rank, inputs), WV_FLOAT32),
                        wv_zeros(own, WV_DIMS(outputs, a->rank), WV_FLOAT32)};
    if (wv_eval_async(pair, 2) != WV_OK || wv_dict_set(a->weights, at.a, pair[0]) != WV_OK ||
        wv_dict_set(a->weights, at.b, pair[1]) != WV_OK) {
      complain("%s", wv_last_error());
      wv_scope_close(own);
      return false;
    }
  }
  return wv_scope_close(own) == WV_OK || REFUSE("%s", wv_last_error());
}

/* Whether a setting is absent, or has a value that turns it off. */
static bool is_off(const json_t *value) {
  return !value || json_is_null(value) || json_is_false(value) ||
         (json_is_object(value) && !json_object_size(value));
}

static bool read_config(const json_t *config, adapter *a) {
  static const char *const variants[] = {"use_dora", "rank_pattern", "alpha_pattern",
                                         "alora_invocation_tokens", "layer_replication"};
  if (strcmp(text_at(config, "peft_type"), "LORA") != 0) return REFUSE(CONFIG ": it is not a LoRA adapter");
  for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
    if (!is_off(json_object_get(config, variants[i])))
      return REFUSE(CONFIG ": %s is not supported", variants[i]);
  /* These change the model's own weights as well. */
  const char *start = text_at(config, "init_lora_weights");
  if (strncmp(start, "pissa", 5) == 0 || strcmp(start, "olora") == 0 || strcmp(start, "corda") == 0 ||
      strcmp(start, "loftq") == 0)
    return REFUSE(CONFIG ": an adapter that starts by \"%s\" is not supported", start);
  const json_t *alpha = json_object_get(config, "lora_alpha");
  a->rank = json_integer_value(json_object_get(config, "r"));
  if (a->rank < 1 || !json_is_number(alpha)) return REFUSE(CONFIG " lacks r or lora_alpha");
  a->scale = json_number_value(alpha) /
             (is_off(json_object_get(config, "use_rslora")) ? (double)a->rank : sqrt((double)a->rank));
  return true;
}

bool adapter_load(wv_scope *s, const char *folder, adapter *a) {
  json_t *config = load_object(folder, CONFIG);
  const bool sound = config && read_config(config, a);
  json_decref(config);
  if (!sound) return false;
  a->weights = wv_load_safetensors(s, path_in(folder, ADAPTER_WEIGHTS).text, NULL);
  return wv_dict_status(a->weights) == WV_OK || REFUSE("%s", wv_last_error());
}

static bool save_config(const adapter *a, const char *base, const char *folder) {
  json_t *names = json_array();
  for (int t = 0; t < TARGETS; t++)
    if (a->targets >> t & 1) json_array_append_new(names, json_string(targets[t].name));
  json_t *config = json_pack("{s:s, s:s, s:o?, s:I, s:f, s:o}", "peft_type", "LORA", "task_type", "CAUSAL_LM",
                             "base_model_name_or_path", json_string(base), "r", (json_int_t)a->rank,
                             "lora_alpha", a->scale * (double)a->rank, "target_modules", names);
  const path draft = path_in(folder, "." CONFIG), file = path_in(folder, CONFIG);
  const bool sound =
      config && json_dump_file(config, draft.text, JSON_INDENT(2)) == 0 && rename(draft.text, file.text) == 0;
  if (!sound) complain("unable to write %s: %s", file.text, strerror(errno));
  json_decref(config);
  return sound;
}

bool adapter_save(const adapter *a, const char *base, const char *folder) {
  if (!save_config(a, base, folder)) return false;
  return wv_save_safetensors(a->weights, path_in(folder, ADAPTER_WEIGHTS).text) == WV_OK ||
         REFUSE("%s", wv_last_error());
}

static bool is_matrix(const wv_array *a, int64_t rows, int64_t columns) {
  return wv_ndim(a) == 2 && wv_dim(a, 0) == rows && wv_dim(a, 1) == columns;
}

static bool attach_to(wv_scope *s, const adapter *a, const model *m, const site *at) {
  wv_array *down = wv_dict_get(s, a->weights, at->a), *up = wv_dict_get(s, a->weights, at->b);
  if (!is_matrix(down, a->rank, wv_dim(at->layer->weight, 1)) ||
      !is_matrix(up, wv_dim(at->layer->weight, 0), a->rank))
    return REFUSE("%s and its partner do not have the shapes that the model and the rank give them", at->a);
  if (m->interleaved && targets[at->target].is_rotated) up = interleaved_rows(s, up, m->head_width);
  at->layer->lora_a = wv_astype(s, down, m->dtype);
  at->layer->lora_b =
      wv_astype(s, wv_multiply(s, wv_astype(s, up, WV_FLOAT32), wv_float(s, a->scale)), m->dtype);
  return true;
}

bool adapter_attach(wv_scope *s, const adapter *a, model *m) {
  size_t used = 0;
  for (int64_t i = 0; i < m->depth * TARGETS; i++) {
    const site at = site_at(m, i);
    if (!wv_dict_has(a->weights, at.a)) continue;
    if (!attach_to(s, a, m, &at)) return false;
    used += 2;
  }
  return (used && used == wv_dict_count(a->weights)) ||
         REFUSE("the model's layers take only %zu of the adapter's %zu arrays", used,
                wv_dict_count(a->weights));
}

bool adapter_compute(const model *m) {
  for (int64_t i = 0; i < m->depth * TARGETS; i++) {
    const layer *l = site_at(m, i).layer;
    if (l->lora_a && wv_eval_async(WV_ARRAYS(l->lora_a, l->lora_b)) != WV_OK)
      return REFUSE("%s", wv_last_error());
  }
  return true;
}
