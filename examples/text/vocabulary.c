#include "vocabulary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

/* As tokenizer.json has it. */
#define LLAMA3_PATTERN                                                                                       \
  "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|"   \
  "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

typedef struct {
  const char *file; /* for messages */
  int64_t count;
  json_t *spellings, *merges; /* lists of strings */
  int32_t *types;
} description;

static bool begin(description *v) {
  v->spellings = json_array();
  v->merges = json_array();
  v->types = calloc((size_t)v->count, sizeof *v->types);
  bool made = v->merges && v->types;
  for (int64_t i = 0; made && i < v->count; i++) {
    v->types[i] = UNUSED_TOKEN;
    made = json_array_append_new(v->spellings, json_sprintf("[PAD%" PRId64 "]", i)) == 0;
  }
  return made || REFUSE("out of memory");
}

static bool add_token(description *v, const char *spelling, const json_t *number, int32_t type) {
  const int64_t token = json_is_integer(number) ? json_integer_value(number) : -1;
  if (token < 0 || token >= v->count)
    return REFUSE("%s: the model has no token for \"%s\"", v->file, spelling);
  v->types[token] = type;
  return json_array_set_new(v->spellings, (size_t)token, json_string(spelling)) == 0 ||
         REFUSE("out of memory");
}

static bool add_tokens(description *v, json_t *numbers) {
  const char *spelling = NULL;
  json_t *number = NULL;
  json_object_foreach(numbers, spelling, number) {
    if (!add_token(v, spelling, number, NORMAL_TOKEN)) return false;
  }
  return true;
}

static bool set_strings(wv_dict *d, const char *key, const json_t *list) {
  const size_t count = json_array_size(list);
  const char **strings = (const char **)calloc(count + 1, sizeof *strings);
  if (!strings) return REFUSE("out of memory");
  for (size_t i = 0; i < count; i++) strings[i] = json_string_value(json_array_get(list, i));
  wv_dict_set_metadata_strings(d, key, strings, count);
  free((void *)strings);
  return true;
}

static void set_numbers(wv_dict *d, const char *key, const void *numbers, int64_t count, wv_dtype dtype) {
  wv_scope *s = wv_scope_open("cpu");
  wv_dict_set_metadata_array(d, key, wv_from_host(s, numbers, WV_DIMS(count), dtype));
  wv_scope_close(s);
}

/* Puts a sound description into the dictionary, and frees it in any case. */
static bool finish(description *v, wv_dict *d, bool sound) {
  sound = sound && set_strings(d, KEY_TOKENS, v->spellings) &&
          (!json_array_size(v->merges) || set_strings(d, KEY_MERGES, v->merges));
  if (sound) set_numbers(d, KEY_TYPES, v->types, v->count, WV_INT32);
  json_decref(v->spellings);
  json_decref(v->merges);
  free(v->types);
  return sound && (wv_dict_status(d) == WV_OK || REFUSE("%s", wv_last_error()));
}

static bool read_merges(description *v, const char *folder) {
  const path name = path_in(folder, "merges.txt");
  FILE *file = fopen(name.text, "r");
  if (!file) return REFUSE("unable to open %s: %s", name.text, strerror(errno));
  char *line = NULL;
  size_t room = 0;
  bool sound = true;
  for (int number = 1; sound && getline(&line, &room, file) >= 0; number++) {
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line || (number == 1 && strncmp(line, "#version", 8) == 0)) continue;
    sound = (strchr(line, ' ') && json_array_append_new(v->merges, json_string(line)) == 0) ||
            REFUSE("%s, line %d: not a pair of tokens", name.text, number);
  }
  free(line);
  fclose(file);
  return sound;
}

bool vocabulary_from_gpt2_files(wv_dict *d, const char *folder, int64_t count) {
  description v = {.file = "vocab.json", .count = count};
  json_t *numbers = load_object(folder, v.file);
  const json_t *end = json_object_get(numbers, "<|endoftext|>");
  const bool sound = numbers && begin(&v) && add_tokens(&v, numbers) &&
                     (!end || add_token(&v, "<|endoftext|>", end, CONTROL_TOKEN)) && read_merges(&v, folder);
  json_decref(numbers);
  wv_dict_set_metadata(d, KEY_KIND, "gpt2");
  wv_dict_set_metadata(d, KEY_PATTERN, "gpt-2");
  return finish(&v, d, sound);
}

static bool add_added_tokens(description *v, const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *token = json_array_get(list, i);
    const int32_t type = json_is_true(json_object_get(token, "special")) ? CONTROL_TOKEN : ADDED_TOKEN;
    if (!add_token(v, text_at(token, "content"), json_object_get(token, "id"), type)) return false;
  }
  return true;
}

/* Each is a string, or in newer files a list of two. */
static bool add_merges(description *v, const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    json_t *merge = json_array_get(list, i);
    const char *left = NULL, *right = NULL;
    json_t *text = json_unpack(merge, "[ss]", &left, &right) == 0 ? json_sprintf("%s %s", left, right)
                                                                  : json_incref(merge);
    const bool is_pair = json_is_string(text) && strchr(json_string_value(text), ' ');
    if (json_array_append_new(v->merges, text) != 0 || !is_pair)
      return REFUSE("%s: merge %zu is not a pair of tokens", v->file, i);
  }
  return true;
}

/* The step of a kind in a part of the file, which is one step or a sequence of them. */
static const json_t *step_of(const json_t *part, const char *sequence, const char *type) {
  const json_t *steps = json_object_get(part, sequence);
  for (size_t i = 0; i < json_array_size(steps); i++)
    if (strcmp(text_at(json_array_get(steps, i), "type"), type) == 0) return json_array_get(steps, i);
  return strcmp(text_at(part, "type"), type) == 0 ? part : NULL;
}

/* NULL for one that this program lacks. */
static const char *pattern_name(const json_t *cutting) {
  const char *sequence = "pretokenizers";
  const json_t *bytes = step_of(cutting, sequence, "ByteLevel"), *split = step_of(cutting, sequence, "Split");
  const size_t steps = json_array_size(json_object_get(cutting, sequence));
  if (!bytes || steps > 2 || json_is_true(json_object_get(bytes, "add_prefix_space"))) return NULL;
  if (json_is_false(json_object_get(bytes, "use_regex")))
    return strcmp(text_at(json_object_get(split, "pattern"), "Regex"), LLAMA3_PATTERN) ? NULL : "llama-bpe";
  if (steps < 2) return "gpt-2";
  return json_is_true(json_object_get(step_of(cutting, sequence, "Digits"), "individual_digits")) ? "smollm"
                                                                                                  : NULL;
}

static bool describe_bytes(wv_dict *d, const json_t *root) {
  const json_t *normalizer = json_object_get(root, "normalizer");
  const char *pattern = pattern_name(json_object_get(root, "pre_tokenizer"));
  wv_dict_set_metadata(d, KEY_KIND, "gpt2");
  wv_dict_set_metadata(d, KEY_PATTERN, pattern);
  return (pattern && !json_is_object(normalizer)) ||
         REFUSE("tokenizer.json cuts words neither as GPT-2 does, nor SmolLM, nor Llama 3");
}

/* The merges become scores: a token's is minus the place of the first merge that makes it. */
static bool describe_characters(description *v, wv_dict *d, const json_t *root) {
  const json_t *model = json_object_get(root, "model"), *numbers = json_object_get(model, "vocab");
  float *scores = calloc((size_t)v->count, sizeof *scores);
  if (!scores) return REFUSE("out of memory");
  for (int64_t i = 0; i < v->count; i++) {
    const char *spelling = json_string_value(json_array_get(v->spellings, (size_t)i));
    if (strlen(spelling) == 6 && strncmp(spelling, "<0x", 3) == 0) v->types[i] = BYTE_TOKEN;
    if (strcmp(spelling, text_at(model, "unk_token")) == 0) v->types[i] = UNKNOWN_TOKEN;
    scores[i] = -1e9F;
  }
  for (size_t i = json_array_size(v->merges); i--;) {
    const char *merge = json_string_value(json_array_get(v->merges, i)), *gap = strchr(merge, ' ');
    json_t *joined = json_sprintf("%.*s%s", (int)(gap - merge), merge, gap + 1);
    const json_t *token = json_object_get(numbers, json_string_value(joined));
    if (token) scores[json_integer_value(token)] = -(float)i;
    json_decref(joined);
  }
  json_array_clear(v->merges);
  const json_t *spaces = step_of(json_object_get(root, "pre_tokenizer"), "pretokenizers", "Metaspace");
  const bool adds_space = step_of(json_object_get(root, "normalizer"), "normalizers", "Prepend") ||
                          (spaces && strcmp(text_at(spaces, "prepend_scheme"), "never") != 0);
  wv_dict_set_metadata(d, KEY_KIND, "llama");
  wv_dict_set_metadata_number(d, KEY_ADDS_SPACE, adds_space, WV_BOOL);
  set_numbers(d, KEY_SCORES, scores, v->count, WV_FLOAT32);
  free(scores);
  return true;
}

bool vocabulary_from_json(wv_dict *d, const char *folder, int64_t count) {
  description v = {.file = "tokenizer.json", .count = count};
  json_t *root = load_object(folder, v.file);
  const json_t *model = json_object_get(root, "model");
  const bool sound =
      root && (strcmp(text_at(model, "type"), "BPE") == 0 || REFUSE("%s is not of type BPE", v.file)) &&
      begin(&v) && add_tokens(&v, json_object_get(model, "vocab")) &&
      add_added_tokens(&v, json_object_get(root, "added_tokens")) &&
      add_merges(&v, json_object_get(model, "merges")) &&
      (json_is_true(json_object_get(model, "byte_fallback")) ? describe_characters(&v, d, root)
                                                             : describe_bytes(d, root));
  const json_t *frame = step_of(json_object_get(root, "post_processor"), "processors", "TemplateProcessing");
  const json_t *first = json_array_get(json_object_get(frame, "single"), 0);
  wv_dict_set_metadata_number(d, KEY_ADDS_START, json_object_get(first, "SpecialToken") != NULL, WV_BOOL);
  json_decref(root);
  return finish(&v, d, sound);
}
