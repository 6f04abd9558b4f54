/* A model from its checkpoint. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "checkpoint.h"
#include "files.h"
#include "vocabulary.h"

bool checkpoint_open(wv_scope *s, const char *name, checkpoint *c) {
  struct stat facts;
  if (stat(name, &facts) == 0 && S_ISDIR(facts.st_mode)) return checkpoint_from_folder(s, name, c);
  *c = (checkpoint){wv_load_gguf(s, name, NULL), true};
  return wv_dict_status(c->dict) == WV_OK || REFUSE("%s", wv_last_error());
}

static bool read_size(const wv_dict *d, const char *key, int64_t otherwise, int64_t *out) {
  const double size = wv_dict_metadata_number(d, key, (double)otherwise);
  if (!(size >= 1 && size <= MAX_SIZE)) return REFUSE("%s is not a size", key);
  *out = (int64_t)size;
  return true;
}

static bool read_sizes(const wv_dict *d, model *m) {
  const char *architecture = wv_dict_metadata(d, KEY_ARCHITECTURE);
  if (!architecture || strcmp(architecture, "llama") != 0)
    return REFUSE("the architecture \"%s\" is not of the Llama family", architecture ? architecture : "");
  size_t tokens = 0;
  (void)wv_dict_metadata_strings(d, KEY_TOKENS, &tokens);
  int64_t rotated = 0;
  m->epsilon = wv_dict_metadata_number(d, KEY_EPSILON, 1e-5);
  return read_size(d, KEY_WIDTH, 0, &m->width) && read_size(d, KEY_HIDDEN, 0, &m->hidden) &&
         read_size(d, KEY_DEPTH, 0, &m->depth) && read_size(d, KEY_HEADS, 0, &m->heads) &&
         read_size(d, KEY_KEY_HEADS, m->heads, &m->key_heads) &&
         read_size(d, KEY_HEAD_WIDTH, m->width / m->heads, &m->head_width) &&
         read_size(d, KEY_ROPE_WIDTH, m->head_width, &rotated) && read_size(d, KEY_CONTEXT, 0, &m->context) &&
         read_size(d, KEY_VOCABULARY, (int64_t)tokens, &m->vocabulary) &&
         (m->heads % m->key_heads == 0 || REFUSE("the key heads do not divide the heads")) &&
         ((rotated == m->head_width && rotated % 2 == 0) || REFUSE("positions do not rotate whole heads"));
}

typedef struct {
  wv_scope *scope;
  wv_dict *dict;
  wv_dtype dtype;
  char prefix[32];
  bool sound;
} reader;

/* A product reads 16-bit weights into float32 as they are. */
static wv_array *as_weight(wv_scope *s, wv_array *a, wv_dtype dtype) {
  wv_quantization format = WV_Q8_0;
  wv_array *bytes = wv_packed(s, a, &format);
  if (bytes) return wv_dequantize(s, bytes, format, dtype);
  if (wv_dtype_of(a) == dtype || (dtype == WV_FLOAT32 && wv_dtype_size(wv_dtype_of(a)) == 2)) return a;
  a = wv_astype(s, a, dtype);
  (void)wv_eval_async(&a, 1);
  return a;
}

/* Each has a scope of its own, so that a converted array is freed before the next is made. */
static wv_array *read_array(reader *r, const char *part, const char *kind, wv_dims shape, bool is_optional) {
  char name[96];
  snprintf(name, sizeof name, "%s%s.%s", r->prefix, part, kind);
  if (!r->sound || (is_optional && !wv_dict_has(r->dict, name))) return NULL;
  wv_scope *s = wv_scope_open(wv_scope_device(r->scope));
  wv_array *a = wv_dict_get(s, r->dict, name);
  wv_dict_remove(r->dict, name);
  if (wv_error(a))
    r->sound = REFUSE("%s", wv_error(a));
  else if (wv_ndim(a) != shape.n || wv_dim(a, 0) != shape.at[0] || wv_dim(a, 1) != shape.at[1])
    r->sound = REFUSE("%s does not have the shape that the model's sizes give it", name);
  a = r->sound ? wv_hold(r->scope, as_weight(s, a, r->dtype)) : NULL;
  wv_scope_close(s);
  return a;
}

static wv_array *read_weight(reader *r, const char *part, wv_dims shape) {
  return read_array(r, part, "weight", shape, false);
}

static layer read_layer(reader *r, const char *part, int64_t outputs, int64_t inputs) {
  wv_array *weight = read_weight(r, part, WV_DIMS(outputs, inputs));
  return (layer){.weight = weight, .bias = read_array(r, part, "bias", WV_DIMS(outputs), true)};
}

static void read_block(reader *r, const model *m, block *b) {
  b->attention_norm = read_weight(r, "attn_norm", WV_DIMS(m->width));
  b->query = read_layer(r, "attn_q", m->heads * m->head_width, m->width);
  b->key = read_layer(r, "attn_k", m->key_heads * m->head_width, m->width);
  b->value = read_layer(r, "attn_v", m->key_heads * m->head_width, m->width);
  b->attention_out = read_layer(r, "attn_output", m->width, m->heads * m->head_width);
  b->mlp_norm = read_weight(r, "ffn_norm", WV_DIMS(m->width));
  b->gate = read_layer(r, "ffn_gate", m->hidden, m->width);
  b->up = read_layer(r, "ffn_up", m->hidden, m->width);
  b->down = read_layer(r, "ffn_down", m->width, m->hidden);
}

wv_array *plain_frequencies(wv_scope *s, double base, double head_width) {
  wv_array *places = wv_arange(s, 0, head_width, 2, WV_FLOAT64);
  return wv_power(s, wv_float(s, base), wv_divide(s, places, wv_float(s, -head_width)));
}

static bool read_frequencies(wv_scope *s, wv_dict *d, model *m) {
  const char *scaling = wv_dict_metadata(d, KEY_ROPE_SCALING);
  if (scaling && strcmp(scaling, "linear") != 0 && strcmp(scaling, "none") != 0)
    return REFUSE("positions scaled by \"%s\" are not supported", scaling);
  wv_array *f = plain_frequencies(s, wv_dict_metadata_number(d, KEY_ROPE_BASE, 1e4), (double)m->head_width);
  const double factor = wv_dict_metadata_number(d, KEY_ROPE_FACTOR, 0);
  if (factor > 0 && (!scaling || strcmp(scaling, "linear") == 0)) f = wv_divide(s, f, wv_float(s, factor));
  if (wv_dict_has(d, ROPE_DIVISORS)) f = wv_divide(s, f, wv_dict_get(s, d, ROPE_DIVISORS));
  wv_dict_remove(d, ROPE_DIVISORS);
  m->frequencies = f;
  return wv_eval(&f, 1) == WV_OK || REFUSE("%s", wv_last_error());
}

bool model_load(wv_scope *s, const checkpoint *c, model *m) {
  if (!read_sizes(c->dict, m) || !read_frequencies(s, c->dict, m)) return false;
  m->interleaved = c->interleaved;
  m->blocks = calloc((size_t)m->depth, sizeof *m->blocks);
  if (!m->blocks) return REFUSE("out of memory");
  reader r = {s, c->dict, m->dtype, "", true};
  m->embedding = read_weight(&r, "token_embd", WV_DIMS(m->vocabulary, m->width));
  m->final_norm = read_weight(&r, "output_norm", WV_DIMS(m->width));
  m->output = read_array(&r, "output", "weight", WV_DIMS(m->vocabulary, m->width), true);
  if (!m->output) m->output = m->embedding;
  for (int64_t i = 0; i < m->depth && r.sound; i++) {
    snprintf(r.prefix, sizeof r.prefix, "blk.%" PRId64 ".", i);
    read_block(&r, m, &m->blocks[i]);
  }
  return r.sound && (!wv_dict_count(c->dict) || REFUSE("Llama has no use for %s", wv_dict_name(c->dict, 0)));
}

int64_t token_at(const wv_dict *d, const char *key, const model *m) {
  const double token = wv_dict_metadata_number(d, key, -1);
  return token >= 0 && token < (double)m->vocabulary ? (int64_t)token : -1;
}

wv_array *interleaved_rows(wv_scope *s, wv_array *a, int64_t head_width) {
  wv_array *halves = wv_reshape(s, a, WV_DIMS(-1, 2, head_width / 2, wv_ndim(a) > 1 ? wv_dim(a, 1) : 1));
  return wv_reshape(s, wv_swapaxes(s, halves, 1, 2), wv_shape(a));
}

void model_free(model *m) {
  for (int64_t i = 0; m->blocks && i < m->depth; i++) {
    wv_assign(&m->blocks[i].keys, NULL);
    wv_assign(&m->blocks[i].values, NULL);
  }
  free(m->blocks);
}
