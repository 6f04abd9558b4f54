/* Reads and checks the header of a safetensors file, whose tensors must tile the data. */
#include <stdlib.h>

#include "core/dims.h"
#include "core/io/identify.h"
#include "core/io/safetensors.h"

const char *wvi_safetensors_dtype(wv_dtype dtype) {
  static const char *const names[WVI_DTYPE_COUNT] = {
      [WV_BOOL] = "BOOL",   [WV_INT8] = "I8",      [WV_INT16] = "I16",     [WV_INT32] = "I32",
      [WV_INT64] = "I64",   [WV_UINT8] = "U8",     [WV_UINT16] = "U16",    [WV_UINT32] = "U32",
      [WV_UINT64] = "U64",  [WV_FLOAT16] = "F16",  [WV_BFLOAT16] = "BF16", [WV_FLOAT32] = "F32",
      [WV_FLOAT64] = "F64", [WV_COMPLEX64] = "C64"};
  return names[dtype];
}

typedef struct {
  const char *next, *end;
  bool starved;
} json_feed;

/* Jansson reports most failed allocations as bad syntax, and after some it goes on with a character missing.
 * Only errno tells, until the next number clears it. So the text goes in byte by byte. */
static size_t feed_byte(void *to, size_t capacity, void *context) {
  (void)capacity;
  json_feed *feed = context;
  feed->starved |= errno == ENOMEM;
  if (feed->starved || feed->next == feed->end) return 0;
  *(char *)to = *feed->next++;
  return 1;
}

/* malloc may set errno although it succeeds in another way, so a first ENOMEM is not final. */
wv_status wvi_json_parse(const char *text, size_t bytes, const char *what, json_t **out_root) {
  for (int attempt = 0; attempt < 3; attempt++) {
    json_feed feed = {text, text + bytes, false};
    json_error_t error;
    errno = 0;
    *out_root = json_load_callback(feed_byte, &feed, JSON_REJECT_DUPLICATES, &error);
    if (!feed.starved && errno != ENOMEM) {
      if (json_is_object(*out_root)) return WV_OK;
      if (*out_root) return WVI_FAIL(WV_ERR_FORMAT, "%s is not a JSON object", what);
      return WVI_FAIL(WV_ERR_FORMAT, "%s is not valid JSON: %s, at byte %d", what, error.text,
                      error.position);
    }
    json_decref(*out_root);
    *out_root = NULL;
  }
  return WVI_NO_HOST_MEMORY();
}

static bool is_list_of_sizes(const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *size = json_array_get(list, i);
    if (!json_is_integer(size) || json_integer_value(size) < 0) return false;
  }
  return json_is_array(list);
}

wv_status wvi_tensor_layout(const wvi_file_tensor *tensor, wvi_file_layout *out) {
  const char *name = json_string_value(json_object_get(tensor->description, "dtype"));
  const json_t *shape = json_object_get(tensor->description, "shape");
  *out = (wvi_file_layout){.swapped = WVI_HOST_IS_BIG_ENDIAN, .shape.n = (int)json_array_size(shape)};
  WVI_TRY(wvi_rank_check(out->shape.n));
  for (int i = 0; i < out->shape.n; i++)
    out->shape.at[i] = json_integer_value(json_array_get(shape, (size_t)i));
  for (out->dtype = WV_BOOL; out->dtype < WVI_DTYPE_COUNT; out->dtype++)
    if (wvi_safetensors_dtype(out->dtype) && strcmp(name, wvi_safetensors_dtype(out->dtype)) == 0)
      return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "dtype '%.64s' is not supported", name);
}

static wv_status check_tensor(wvi_file_tensor *tensor) {
  const json_t *offsets = json_object_get(tensor->description, "data_offsets");
  if (!json_is_string(json_object_get(tensor->description, "dtype")))
    return WVI_FAIL(WV_ERR_FORMAT, "dtype should be a string");
  if (!is_list_of_sizes(json_object_get(tensor->description, "shape")))
    return WVI_FAIL(WV_ERR_FORMAT, "shape should be a list of sizes");
  tensor->begin = (size_t)json_integer_value(json_array_get(offsets, 0));
  tensor->end = (size_t)json_integer_value(json_array_get(offsets, 1));
  if (!is_list_of_sizes(offsets) || json_array_size(offsets) != 2 || tensor->begin > tensor->end)
    return WVI_FAIL(WV_ERR_FORMAT, "data_offsets should be two offsets in ascending order");

  wvi_file_layout layout;
  if (wvi_tensor_layout(tensor, &layout) != WV_OK) return WV_OK; /* it will be an error entry */
  size_t bytes = 0;
  WVI_TRY(wvi_layout_bytes(&layout, &bytes));
  if (bytes == tensor->end - tensor->begin) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "shape %s of %s needs %zu bytes, but data_offsets span %zu",
                  wvi_dims_format(layout.shape.n, layout.shape.at).text, wv_dtype_name(layout.dtype), bytes,
                  tensor->end - tensor->begin);
}

static wv_status check_metadata(json_t *metadata) {
  if (!json_is_object(metadata) && !json_is_null(metadata))
    return WVI_FAIL(WV_ERR_FORMAT, "the metadata should be an object");
  return WV_OK;
}

static int by_place(const void *left, const void *right) {
  const wvi_file_tensor *a = left, *b = right;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

static wv_status list_tensors(wvi_safetensors_header *header) {
  header->tensors = calloc(json_object_size(header->root) + 1, sizeof *header->tensors);
  if (!header->tensors) return WVI_NO_HOST_MEMORY();
  const char *name;
  json_t *value;
  json_object_foreach(header->root, name, value) {
    if (strcmp(name, WVI_SAFETENSORS_METADATA) == 0) {
      WVI_TRY(check_metadata(value));
      continue;
    }
    wvi_file_tensor *tensor = &header->tensors[header->count++];
    *tensor = (wvi_file_tensor){.name = name, .description = value};
    WVI_TRY(wvi_about_entry(name, check_tensor(tensor)));
  }
  qsort(header->tensors, header->count, sizeof *header->tensors, by_place);
  return WV_OK;
}

static wv_status check_tiling(const wvi_safetensors_header *header, const wvi_source *source) {
  size_t end = 0;
  for (const wvi_file_tensor *tensor = header->tensors; tensor < header->tensors + header->count; tensor++) {
    if (tensor->begin != end)
      return WVI_FAIL(WV_ERR_FORMAT, "'%.256s' starts at %zu, but the data before it ends at %zu",
                      tensor->name, tensor->begin, end);
    end = tensor->end;
  }
  WVI_TRY(wvi_source_expect(source, end, "the data"));
  const size_t left = source->size - source->position;
  if (source->size == WVI_UNKNOWN_SIZE || left == end) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "too long: the data needs %zu bytes, but %zu follow the header", end, left);
}

wv_status wvi_safetensors_read_header(wvi_source *source, wvi_safetensors_header *out) {
  *out = (wvi_safetensors_header){0};
  WVI_TRY(wvi_source_peek(source, WVI_SIGNATURE_BYTES));
  if (!wvi_looks_like_safetensors(source))
    return wvi_refuse_format(source, "a safetensors file", "it does not start with a length and JSON");
  unsigned char field[8];
  WVI_TRY(wvi_source_read(source, field, sizeof field, "the header's length"));
  const size_t length = wvi_little_endian(field, sizeof field);
  if (length > WVI_MAX_JSON_BYTES)
    return WVI_FAIL(WV_ERR_FORMAT, "a header of %zu bytes is too long: the limit is %zu", length,
                    WVI_MAX_JSON_BYTES);
  char *text = NULL;
  wv_status status = wvi_source_take(source, length, "the header", &text);
  if (status == WV_OK) status = wvi_json_parse(text, length, "the header", &out->root);
  free(text);
  WVI_TRY(status);
  WVI_TRY(list_tensors(out));
  return check_tiling(out, source);
}

void wvi_safetensors_free_header(wvi_safetensors_header *header) {
  json_decref(header->root);
  free(header->tensors);
}
