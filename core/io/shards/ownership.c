/* A shard is Weave's if Weave wrote the index, the shard has a name that it gave, and the file under that
 * name still holds just the entries and the metadata that the index lists. */
#include "core/io/shards/ownership.h"

#include <stdio.h>

/* What follows the prefix, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix, size_t length) {
  return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static bool is_numbering(const char *text) {
  int length = 0;
  if (text) (void)sscanf(text, "-%*[0-9]-of-%*[0-9].safetensors%n", &length);
  return length > 0 && text[length] == '\0';
}

/* Version 0.1.0 is known by its layout: these two keys alone, total_size last in the metadata, two spaces of
 * indent and no closing newline. The indexes of transformers and huggingface_hub, or else their shards'
 * metadata, differ. */
static bool is_from_first_release(const wvi_index *index) {
  const char *key, *last = "";
  json_t *value;
  json_object_foreach(json_object_get(index->root, WVI_INDEX_METADATA), key, value) last = key;
  return json_object_size(index->root) == 2 && strcmp(last, WVI_INDEX_TOTAL_SIZE) == 0 &&
         json_dumpb(index->root, NULL, 0, WVI_INDEX_LAYOUT) == index->bytes;
}

/* It took turns between "model-00001-of-00002.safetensors" and "model.b-00001-of-00002.safetensors". */
static bool has_first_release_name(const char *shard, const char *index_name) {
  const char *rest = after(shard, index_name, (size_t)wvi_index_stem_length(index_name));
  return is_numbering(rest) || is_numbering(after(rest, ".b", 2));
}

/* Whether `other` has each of the values, but for total_size, which only the index has. */
static bool is_within(json_t *metadata, const json_t *other) {
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    if (strcmp(key, WVI_INDEX_TOTAL_SIZE) != 0 && !json_equal(value, json_object_get(other, key)))
      return false;
  }
  return true;
}

static bool agrees(const wvi_safetensors_header *header, const wvi_index *index, const json_t *assigned) {
  for (size_t i = 0; i < header->count; i++)
    if (!json_object_get(assigned, header->tensors[i].name)) return false;
  json_t *own = json_object_get(header->root, WVI_SAFETENSORS_METADATA);
  json_t *listed = json_object_get(index->root, WVI_INDEX_METADATA);
  return header->count == json_object_size(assigned) && is_within(own, listed) && is_within(listed, own);
}

static wv_status claim(const wvi_index *index, const char *shard, wvi_journal *journal) {
  char path[PATH_MAX];
  struct stat facts;
  wvi_source source;
  if (strchr(shard, '/') || wvi_path_beside(journal->index_path, shard, path) != WV_OK ||
      lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || wvi_journal_has(journal, shard, &facts) ||
      wvi_source_open(path, &source) != WV_OK)
    return WV_OK;
  wvi_safetensors_header header;
  const wv_status status = wvi_safetensors_read_header(&source, &header);
  const bool own = status == WV_OK && agrees(&header, index, json_object_get(index->shards, shard));
  wvi_safetensors_free_header(&header);
  wvi_source_close(&source);
  if (own) return wvi_journal_add(journal, shard, &facts);
  return status == WV_ERR_MEMORY ? status : WV_OK;
}

wv_status wvi_shards_claim(const wvi_index *index, wvi_journal *journal) {
  const char *prefix = wvi_index_signature(index, WVI_INDEX_SHARD_PREFIX), *shard;
  if (!prefix && !is_from_first_release(index)) return WV_OK;
  json_t *assigned;
  json_object_foreach(index->shards, shard, assigned) {
    if (prefix ? is_numbering(after(shard, prefix, strlen(prefix)))
               : has_first_release_name(shard, wvi_path_name(journal->index_path)))
      WVI_TRY(claim(index, shard, journal));
  }
  return WV_OK;
}
