/* A Hugging Face folder, in the terms of GGUF. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checkpoint.h"
#include "files.h"
#include "vocabulary.h"

static double number_at(const json_t *object, const char *key, double otherwise) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : otherwise;
}

static bool copy_size(wv_dict *d, const char *key, const json_t *config, const char *name, double otherwise) {
  const double size = number_at(config, name, otherwise);
  return (size >= 1 && size <= MAX_SIZE && wv_dict_set_metadata_number(d, key, size, WV_UINT32) == WV_OK) ||
         REFUSE("config.json: %s is not a size", name);
}

static bool copy_sizes(wv_dict *d, const json_t *config) {
  const double heads = number_at(config, "num_attention_heads", 0);
  const double head_width = floor(number_at(config, "hidden_size", 0) / heads);
  /* Up to the length of its window, a model that has one attends to everything. */
  const bool has_window =
      number_at(config, "sliding_window", INFINITY) < number_at(config, "max_position_embeddings", 0);
  return copy_size(d, KEY_WIDTH, config, "hidden_size", 0) &&
         copy_size(d, KEY_HIDDEN, config, "intermediate_size", 0) &&
         copy_size(d, KEY_DEPTH, config, "num_hidden_layers", 0) &&
         copy_size(d, KEY_HEADS, config, "num_attention_heads", 0) &&
         copy_size(d, KEY_KEY_HEADS, config, "num_key_value_heads", heads) &&
         copy_size(d, KEY_HEAD_WIDTH, config, "head_dim", head_width) &&
         copy_size(d, KEY_VALUE_WIDTH, config, "head_dim", head_width) &&
         copy_size(d, KEY_ROPE_WIDTH, config, "head_dim", head_width) &&
         copy_size(d, KEY_CONTEXT, config, has_window ? "sliding_window" : "max_position_embeddings", 0) &&
         copy_size(d, KEY_VOCABULARY, config, "vocab_size", 0);
}

/* Llama 3 slows the pairs that made few turns in its first training, keeps those that made many, and blends
 * the two in between. */
static wv_array *llama3_divisors(wv_scope *s, const json_t *scaling, double base, double head_width) {
  const double few = number_at(scaling, "low_freq_factor", 1),
               many = number_at(scaling, "high_freq_factor", 4);
  const double trained = number_at(scaling, "original_max_position_embeddings", 8192);
  wv_array *frequencies = plain_frequencies(s, base, head_width);
  wv_array *turns = wv_multiply(s, frequencies, wv_float(s, trained / (2 * M_PI)));
  wv_array *kept = wv_divide(s, wv_subtract(s, turns, wv_float(s, few)), wv_float(s, many - few));
  kept = wv_clip(s, kept, wv_float(s, 0), wv_float(s, 1));
  wv_array *slowed =
      wv_divide(s, wv_subtract(s, wv_float(s, 1), kept), wv_float(s, number_at(scaling, "factor", 8)));
  return wv_astype(s, wv_divide(s, wv_float(s, 1), wv_add(s, kept, slowed)), WV_FLOAT32);
}

static bool copy_rope(wv_scope *s, wv_dict *d, const json_t *config) {
  const json_t *rope = json_object_get(config, "rope_parameters");
  if (!json_is_object(rope)) rope = json_object_get(config, "rope_scaling");
  const double base = number_at(rope, "rope_theta", number_at(config, "rope_theta", 1e4));
  const char *type = text_at(rope, json_object_get(rope, "rope_type") ? "rope_type" : "type");
  wv_dict_set_metadata_number(d, KEY_ROPE_BASE, base, WV_FLOAT32);
  if (strcmp(type, "llama3") == 0) {
    wv_dict_set(d, ROPE_DIVISORS,
                llama3_divisors(s, rope, base, wv_dict_metadata_number(d, KEY_HEAD_WIDTH, 0)));
  } else if (*type && strcmp(type, "default") != 0) {
    if (strcmp(type, "linear") != 0)
      return REFUSE("config.json: positions scaled by \"%s\" are not supported", type);
    wv_dict_set_metadata(d, KEY_ROPE_SCALING, type);
    wv_dict_set_metadata_number(d, KEY_ROPE_FACTOR, number_at(rope, "factor", 1), WV_FLOAT32);
  }
  return true;
}

/* Of several tokens that end a text, the last is the one that ends a turn. */
static void copy_token(wv_dict *d, const char *key, const json_t *token) {
  if (json_is_array(token)) token = json_array_get(token, json_array_size(token) - 1);
  if (json_is_integer(token) && json_integer_value(token) >= 0)
    wv_dict_set_metadata_number(d, key, json_number_value(token), WV_UINT32);
}

static bool copy_config(wv_scope *s, wv_dict *d, const json_t *config) {
  const char *type = text_at(config, "model_type"), *activation = text_at(config, "hidden_act");
  if (strcmp(type, "llama") != 0 && strcmp(type, "mistral") != 0)
    return REFUSE("config.json: a model of type \"%s\" is not of the Llama family", type);
  if (*activation && strcmp(activation, "silu") != 0) return REFUSE("config.json: hidden_act is not silu");
  wv_dict_set_metadata(d, KEY_ARCHITECTURE, "llama");
  wv_dict_set_metadata_number(d, KEY_EPSILON, number_at(config, "rms_norm_eps", 1e-6), WV_FLOAT32);
  copy_token(d, KEY_START, json_object_get(config, "bos_token_id"));
  copy_token(d, KEY_END, json_object_get(config, "eos_token_id"));
  return copy_sizes(d, config) && copy_rope(s, d, config);
}

static bool is_in(const char *folder, const char *name) {
  return access(path_in(folder, name).text, F_OK) == 0;
}

static bool copy_template(wv_dict *d, const char *folder) {
  if (is_in(folder, "chat_template.jinja")) {
    char *text = load_text(path_in(folder, "chat_template.jinja").text);
    wv_dict_set_metadata(d, KEY_TEMPLATE, text);
    const bool sound = text != NULL;
    free(text);
    return sound;
  }
  if (!is_in(folder, "tokenizer_config.json")) return true;
  json_t *settings = load_object(folder, "tokenizer_config.json");
  const json_t *template = json_object_get(settings, "chat_template");
  if (json_is_array(template)) template = json_object_get(json_array_get(template, 0), "template");
  wv_dict_set_metadata(d, KEY_TEMPLATE, json_string_value(template));
  const bool sound = settings != NULL;
  json_decref(settings);
  return sound;
}

static const char *const parts[][2] = {{"model.embed_tokens.", "token_embd."},
                                       {"model.norm.", "output_norm."},
                                       {"lm_head.", "output."},
                                       {"input_layernorm.", "attn_norm."},
                                       {"self_attn.q_proj.", "attn_q."},
                                       {"self_attn.k_proj.", "attn_k."},
                                       {"self_attn.v_proj.", "attn_v."},
                                       {"self_attn.o_proj.", "attn_output."},
                                       {"post_attention_layernorm.", "ffn_norm."},
                                       {"mlp.gate_proj.", "ffn_gate."},
                                       {"mlp.up_proj.", "ffn_up."},
                                       {"mlp.down_proj.", "ffn_down."}};

/* False for an array that the model does not use, such as the frequencies that old files hold. */
static bool gguf_name(const char *name, char *out, size_t room) {
  static const char layers[] = "model.layers.";
  char block_name[32] = "";
  if (strncmp(name, layers, strlen(layers)) == 0) {
    char *end = NULL;
    snprintf(block_name, sizeof block_name, "blk.%ld.", strtol(name + strlen(layers), &end, 10));
    name = end + (*end == '.');
  }
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    if (strncmp(name, parts[i][0], strlen(parts[i][0])) == 0)
      return snprintf(out, room, "%s%s%s", block_name, parts[i][1], name + strlen(parts[i][0])) > 0;
  return false;
}

static bool is_wanted(const char *name, void *is_tied) {
  return !*(bool *)is_tied || strcmp(name, "lm_head.weight") != 0;
}

static bool copy_weights(const char *device, wv_dict *d, const char *folder, bool is_tied) {
  const char *file = is_in(folder, "model.safetensors.index.json") && !is_in(folder, "model.safetensors")
                         ? "model.safetensors.index.json"
                         : "model.safetensors";
  wv_scope *s = wv_scope_open(device);
  const wv_dict *weights = wv_load_safetensors(s, path_in(folder, file).text,
                                               &(wv_load_options){.keep = is_wanted, .context = &is_tied});
  for (size_t i = 0; i < wv_dict_count(weights); i++) {
    char name[96];
    if (gguf_name(wv_dict_name(weights, i), name, sizeof name))
      wv_dict_set(d, name, wv_dict_get(s, weights, wv_dict_name(weights, i)));
  }
  if (wv_scope_close(s) != WV_OK) return REFUSE("%s", wv_last_error());
  return is_tied || wv_dict_has(d, "output.weight") || REFUSE("%s lacks lm_head.weight", file);
}

bool checkpoint_from_folder(wv_scope *s, const char *folder, checkpoint *c) {
  *c = (checkpoint){.dict = wv_dict_new(s)};
  wv_dict *d = c->dict;
  json_t *config = load_object(folder, "config.json");
  const bool sound =
      config && copy_config(s, d, config) &&
      vocabulary_from_json(d, folder, (int64_t)wv_dict_metadata_number(d, KEY_VOCABULARY, 0)) &&
      copy_template(d, folder) &&
      copy_weights(wv_scope_device(s), d, folder,
                   json_is_true(json_object_get(config, "tie_word_embeddings")));
  json_decref(config);
  return sound && (wv_dict_status(d) == WV_OK || REFUSE("%s", wv_last_error()));
}
