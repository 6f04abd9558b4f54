/* A model from its folder, as the transformers package saves it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "model.h"

/* Far above any real model's, and small enough to multiply. */
#define MAX_SIZE (1 << 24)

static bool read_size(const json_t *config, const char *key, int64_t *out) {
  *out = json_integer_value(json_object_get(config, key));
  return (*out > 0 && *out <= MAX_SIZE) || REFUSE("config.json: %s is not a size", key);
}

/* A setting that may be left out, but for which this program knows one value only. */
static bool is_usual(const json_t *config, const char *key, json_t *usual) {
  const json_t *given = json_object_get(config, key);
  const bool same = !given || json_equal(given, usual);
  json_decref(usual);
  return same || REFUSE("config.json: %s is not that of GPT-2", key);
}

static bool read_config(const json_t *config, model *m) {
  const json_t *epsilon = json_object_get(config, "layer_norm_epsilon"),
               *end = json_object_get(config, "eos_token_id");
  m->epsilon = json_is_number(epsilon) ? json_number_value(epsilon) : 1e-5;
  m->end_of_text = json_is_integer(end) ? json_integer_value(end) : -1;
  return is_usual(config, "model_type", json_string("gpt2")) &&
         is_usual(config, "activation_function", json_string("gelu_new")) &&
         is_usual(config, "scale_attn_weights", json_true()) &&
         is_usual(config, "scale_attn_by_inverse_layer_idx", json_false()) &&
         is_usual(config, "tie_word_embeddings", json_true()) && read_size(config, "n_embd", &m->width) &&
         read_size(config, "n_head", &m->heads) && read_size(config, "n_layer", &m->depth) &&
         read_size(config, "n_positions", &m->context) && read_size(config, "vocab_size", &m->vocabulary) &&
         (m->width % m->heads == 0 || REFUSE("config.json: n_head does not divide n_embd"));
}

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* The files also hold each block's causal mask, and some a copy of the embedding. */
static bool is_weight(const char *name, void *unused) {
  (void)unused;
  return !ends_with(name, ".attn.bias") && !ends_with(name, ".attn.masked_bias") &&
         !ends_with(name, "lm_head.weight");
}

typedef struct {
  wv_scope *scope;
  const wv_dict *file;
  char prefix[48];
  bool sound;
} reader;

static wv_array *read_array(reader *r, const char *part, const char *kind, wv_dims shape) {
  if (!r->sound) return NULL;
  char name[96];
  snprintf(name, sizeof name, "%s%s.%s", r->prefix, part, kind);
  wv_array *a = wv_dict_get(r->scope, r->file, name);
  if (wv_error(a))
    r->sound = REFUSE("model.safetensors: %s", wv_error(a));
  else if (wv_ndim(a) != shape.n || wv_dim(a, 0) != shape.at[0] || wv_dim(a, 1) != shape.at[1])
    r->sound = REFUSE("model.safetensors: %s does not have the shape that config.json gives it", name);
  return a;
}

static layer read_layer(reader *r, const char *part, wv_dims weight_shape) {
  wv_array *weight = read_array(r, part, "weight", weight_shape);
  return (layer){weight, read_array(r, part, "bias", WV_DIMS(weight_shape.at[weight_shape.n - 1]))};
}

static void read_block(reader *r, int64_t width, int64_t hidden, block *b) {
  b->attention_norm = read_layer(r, "ln_1", WV_DIMS(width));
  b->qkv = read_layer(r, "attn.c_attn", WV_DIMS(width, 3 * width));
  b->attention_out = read_layer(r, "attn.c_proj", WV_DIMS(width, width));
  b->mlp_norm = read_layer(r, "ln_2", WV_DIMS(width));
  b->mlp_in = read_layer(r, "mlp.c_fc", WV_DIMS(width, hidden));
  b->mlp_out = read_layer(r, "mlp.c_proj", WV_DIMS(hidden, width));
}

bool model_load(wv_scope *s, const char *folder, model *m) {
  json_t *config = load_object(folder, "config.json");
  const bool configured = config && read_config(config, m);
  const int64_t hidden = json_integer_value(json_object_get(config, "n_inner"));
  json_decref(config);
  if (!configured) return false;
  m->blocks = calloc((size_t)m->depth, sizeof *m->blocks);
  if (!m->blocks) return REFUSE("out of memory");

  reader r = {s,
              wv_load_safetensors(s, path_in(folder, "model.safetensors").text,
                                  &(wv_load_options){.keep = is_weight}),
              "", true};
  if (wv_dict_status(r.file) != WV_OK) return REFUSE("%s", wv_last_error());
  const char *top = wv_dict_has(r.file, "transformer.wte.weight") ? "transformer." : "";
  snprintf(r.prefix, sizeof r.prefix, "%s", top);
  m->token_embedding = read_array(&r, "wte", "weight", WV_DIMS(m->vocabulary, m->width));
  m->position_embedding = read_array(&r, "wpe", "weight", WV_DIMS(m->context, m->width));
  m->final_norm = read_layer(&r, "ln_f", WV_DIMS(m->width));
  for (int64_t i = 0; i < m->depth && r.sound; i++) {
    snprintf(r.prefix, sizeof r.prefix, "%sh.%" PRId64 ".", top, i);
    read_block(&r, m->width, hidden ? hidden : 4 * m->width, &m->blocks[i]);
  }
  return r.sound;
}

void model_free(model *m) {
  for (int64_t i = 0; m->blocks && i < m->depth; i++) wv_assign(&m->blocks[i].cache, NULL);
  free(m->blocks);
}
