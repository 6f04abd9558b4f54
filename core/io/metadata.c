/* A dictionary's metadata: text, numbers, arrays and lists of strings. */
#include "core/io/metadata.h"

#include <stdlib.h>

#include "core/io/dict.h"
#include "core/io/source.h"
#include "core/ops/ops.h"

static const wv_dtype dtypes[WVI_METADATA_TYPES] = {
    WV_UINT8,   WV_INT8, WV_UINT16,        WV_INT16, WV_UINT32, WV_INT32,
    WV_FLOAT32, WV_BOOL, [10] = WV_UINT64, WV_INT64, WV_FLOAT64};

wv_dtype wvi_metadata_dtype(uint32_t type) { return dtypes[type]; }

static bool is_number(size_t type) { return type != WVI_STRING_TYPE && type != WVI_LIST_TYPE; }

static wv_status type_of(wv_dtype dtype, uint32_t *out_type) {
  WVI_TRY(wvi_dtype_check(dtype));
  for (*out_type = 0; *out_type < WVI_METADATA_TYPES; ++*out_type)
    if (is_number(*out_type) && dtypes[*out_type] == dtype) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "metadata has no %s", wv_dtype_name(dtype));
}

static size_t element_type(const unsigned char *list) { return wvi_little_endian(list, 4); }
static size_t element_count(const unsigned char *list) { return wvi_little_endian(list + 4, 8); }

/* After the bytes comes a NUL, and for a list of strings a table of them and a copy of each with its NUL. */
wvi_metadata *wvi_metadata_create(uint32_t type, const void *data, size_t bytes) {
  const bool has_strings = type == WVI_LIST_TYPE && element_type(data) == WVI_STRING_TYPE;
  const size_t count = has_strings ? element_count(data) : 0, table = bytes / 8 * 8 + 8;
  wvi_metadata *value = malloc(sizeof *value + table + (has_strings ? count * sizeof(char *) + bytes : 0));
  if (!value) return NULL;
  *value = (wvi_metadata){.type = type, .bytes = bytes, .string_count = count};
  memcpy(value->data, data, bytes);
  value->data[bytes] = '\0';
  if (type == WVI_STRING_TYPE) value->text = (const char *)value->data + WVI_STRING_HEAD_BYTES;
  if (!has_strings) return value;
  value->strings = (const char **)(value->data + table);
  char *copy = (char *)(value->strings + count);
  const unsigned char *next = value->data + WVI_LIST_HEAD_BYTES;
  for (size_t i = 0; i < count; i++) {
    const size_t length = wvi_little_endian(next, WVI_STRING_HEAD_BYTES);
    value->strings[i] = memcpy(copy, next + WVI_STRING_HEAD_BYTES, length);
    copy[length] = '\0';
    copy += length + 1;
    next += WVI_STRING_HEAD_BYTES + length;
  }
  return value;
}

bool wvi_metadata_number(const wvi_metadata *value, double *out) {
  if (!value || !is_number(value->type)) return false;
  WVI_DEFAULT_FLOATS;
  wvi_scalar number = {0};
  memcpy(&number, value->data, value->bytes);
  *out = dtypes[value->type] == WV_BOOL ? *value->data != 0
                                        : wvi_scalar_cast(number, dtypes[value->type], WV_FLOAT64).f64;
  return true;
}

static const wvi_metadata *find(const wv_dict *d, const char *key) {
  const wvi_named *item = d && key ? wvi_names_find(&d->metadata, key) : NULL;
  return item ? item->value : NULL;
}

wv_status wvi_dict_put_value(wv_dict *d, const char *key, uint32_t type, const void *data, size_t bytes) {
  WVI_TRY(wvi_text_check("key", key));
  wvi_metadata *value = wvi_metadata_create(type, data, bytes);
  wvi_named *item = NULL;
  if (!value || wvi_names_add(&d->metadata, key, &item) != WV_OK) {
    free(value);
    return WVI_NO_HOST_MEMORY();
  }
  free(item->value);
  item->value = value;
  return WV_OK;
}

static unsigned char *append(unsigned char *to, const void *from, size_t bytes) {
  return (unsigned char *)memcpy(to, from, bytes) + bytes;
}

static unsigned char *append_list_head(unsigned char *to, uint32_t type, uint64_t count) {
  return append(append(to, &type, sizeof type), &count, sizeof count);
}

/* One string, or a list of them. */
static wv_status put_strings(wv_dict *d, const char *key, uint32_t type, const char *const *strings,
                             size_t count) {
  WVI_TRY(wvi_text_check("key", key));
  if (!strings && count) return WVI_FAIL(WV_ERR_ARGUMENT, "the list of %zu strings is NULL", count);
  size_t room = WVI_LIST_HEAD_BYTES;
  for (size_t i = 0; i < count; i++) {
    WVI_TRY(wvi_text_check("value", strings[i]));
    room += WVI_STRING_HEAD_BYTES + strlen(strings[i]);
  }
  unsigned char *const data = malloc(room), *end = data;
  if (!data) return WVI_NO_HOST_MEMORY();
  if (type == WVI_LIST_TYPE) end = append_list_head(end, WVI_STRING_TYPE, count);
  for (size_t i = 0; i < count; i++) {
    const uint64_t length = strlen(strings[i]);
    end = append(append(end, &length, sizeof length), strings[i], length);
  }
  const wv_status status = wvi_dict_put_value(d, key, type, data, (size_t)(end - data));
  free(data);
  return status;
}

wv_status wvi_dict_put_metadata(wv_dict *d, const char *key, const char *value) {
  if (value) return put_strings(d, key, WVI_STRING_TYPE, &value, 1);
  WVI_TRY(wvi_text_check("key", key));
  free(wvi_names_remove(&d->metadata, key));
  return WV_OK;
}

wv_status wv_dict_set_metadata(wv_dict *d, const char *key, const char *value) {
  const char *caller = "dict_set_metadata";
  WVI_TRY(wvi_dict_check(caller, d));
  return wvi_dict_changed(d, caller, wvi_dict_put_metadata(d, key, value));
}

const char *wv_dict_metadata(const wv_dict *d, const char *key) {
  const wvi_metadata *value = find(d, key);
  return value ? value->text : NULL;
}

const char *wv_dict_metadata_key(const wv_dict *d, size_t index) {
  return d && index < d->metadata.count ? d->metadata.items[index]->name : NULL;
}

wv_status wv_dict_set_metadata_strings(wv_dict *d, const char *key, const char *const *strings,
                                       size_t count) {
  const char *caller = "dict_set_metadata_strings";
  WVI_TRY(wvi_dict_check(caller, d));
  return wvi_dict_changed(d, caller, put_strings(d, key, WVI_LIST_TYPE, strings, count));
}

const char *const *wv_dict_metadata_strings(const wv_dict *d, const char *key, size_t *count) {
  const wvi_metadata *value = find(d, key);
  if (count) *count = value ? value->string_count : 0;
  return value ? value->strings : NULL;
}

static wv_status put_number(wv_dict *d, const char *key, double number, wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  uint32_t type = 0;
  WVI_TRY(type_of(dtype, &type));
  const wvi_scalar held = wvi_scalar_cast((wvi_scalar){.f64 = number}, WV_FLOAT64, dtype);
  /* The limits of the widest integers round up to a power of two, which they cannot hold. */
  const bool fits = wvi_scalar_cast(held, dtype, WV_FLOAT64).f64 == number &&
                    number < (dtype == WV_INT64 ? 0x1p63 : 0x1p64);
  if (!fits && !wvi_is_inexact(dtype))
    return WVI_FAIL(WV_ERR_ARGUMENT, "%s cannot hold %.17g", wv_dtype_name(dtype), number);
  return wvi_dict_put_value(d, key, type, &held, wvi_dtypes[dtype].size);
}

wv_status wv_dict_set_metadata_number(wv_dict *d, const char *key, double value, wv_dtype dtype) {
  const char *caller = "dict_set_metadata_number";
  WVI_TRY(wvi_dict_check(caller, d));
  return wvi_dict_changed(d, caller, put_number(d, key, value, dtype));
}

double wv_dict_metadata_number(const wv_dict *d, const char *key, double otherwise) {
  double number = 0;
  return wvi_metadata_number(find(d, key), &number) ? number : otherwise;
}

/* Spells the part of an array from one axis on, and advances `elements` past it. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static unsigned char *append_array(unsigned char *to, const wv_array *a, int axis, uint32_t type,
                                   const char **elements) {
  const size_t count = axis < a->rank ? (size_t)wvi_shape(a)[axis] : 1;
  if (axis < a->rank) to = append_list_head(to, axis + 1 < a->rank ? WVI_LIST_TYPE : type, count);
  if (axis + 1 < a->rank) {
    for (size_t i = 0; i < count; i++) to = append_array(to, a, axis + 1, type, elements);
    return to;
  }
  const size_t bytes = count * wvi_dtypes[a->dtype].size;
  *elements += bytes;
  return append(to, *elements - bytes, bytes);
}

static wv_status put_array(wv_dict *d, const char *key, wv_array *a) {
  if (!a) return WVI_FAIL(WV_ERR_ARGUMENT, "the array is NULL");
  WVI_TRY(wvi_array_check("", a));
  uint32_t type = 0;
  WVI_TRY(type_of((wv_dtype)a->dtype, &type));
  if (a->rank > 1 && !a->size)
    return WVI_FAIL(WV_ERR_SHAPE, "lists of lists cannot keep the empty shape %s", WVI_SHAPE_TEXT(a));
  const size_t bytes = (size_t)a->size * wvi_dtypes[a->dtype].size;
  size_t lists = 0;
  for (size_t axis = 0, count = 1; axis < a->rank; count *= (size_t)wvi_shape(a)[axis++]) lists += count;
  const bool is_sane = a->size < (INT64_C(1) << 48);
  unsigned char *const data = is_sane ? malloc(2 * bytes + lists * WVI_LIST_HEAD_BYTES) : NULL;
  if (!data) return WVI_NO_HOST_MEMORY();
  wv_status status = wv_read(a, data, (size_t)a->size, (wv_dtype)a->dtype);
  if (status == WV_OK) {
    const unsigned char *end = append_array(data + bytes, a, 0, type, &(const char *){(const char *)data});
    status = wvi_dict_put_value(d, key, a->rank ? WVI_LIST_TYPE : type, data + bytes,
                                (size_t)(end - data) - bytes);
  }
  free(data);
  return status;
}

wv_status wv_dict_set_metadata_array(wv_dict *d, const char *key, wv_array *a) {
  const char *caller = "dict_set_metadata_array";
  WVI_TRY(wvi_dict_check(caller, d));
  return wvi_dict_changed(d, caller, put_array(d, key, a));
}

/* Numbers in lists of lists, on their way into an array. */
typedef struct {
  wv_dims shape;
  size_t type;
  unsigned char *next;
} flattening;

/* Copies the numbers of a list at this depth. Returns its end, or NULL if it does not have the shape. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static const unsigned char *flatten(flattening *f, const unsigned char *list, int axis) {
  const bool is_last = axis + 1 == f->shape.n;
  const size_t count = element_count(list);
  if (count != (size_t)f->shape.at[axis] || element_type(list) != (is_last ? f->type : WVI_LIST_TYPE))
    return NULL;
  list += WVI_LIST_HEAD_BYTES;
  for (size_t i = 0; !is_last && list && i < count; i++) list = flatten(f, list, axis + 1);
  if (!is_last) return list;
  const size_t bytes = count * wvi_dtypes[dtypes[f->type]].size;
  f->next = append(f->next, list, bytes);
  return list + bytes;
}

wv_array *wv_dict_metadata_array(wv_scope *s, const wv_dict *d, const char *key) {
  const wvi_call call = {s, "dict_metadata_array"};
  WVI_CHECK_SCOPE(call);
  if (!d || !key) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the %s is NULL", d ? "key" : "dictionary");
  if (d->error) return wv_hold(s, d->error);
  const wvi_metadata *value = find(d, key);
  if (!value) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "no metadata has the key '%.512s'", key);
  flattening f = {.type = value->type};
  for (const unsigned char *list = value->data; f.type == WVI_LIST_TYPE && f.shape.n < WV_MAX_DIMS;
       list += WVI_LIST_HEAD_BYTES) {
    f.type = element_type(list);
    if (!(f.shape.at[f.shape.n++] = (int64_t)element_count(list))) break;
  }
  if (!is_number(f.type)) return WVI_REFUSE(call, WV_ERR_DTYPE, "'%.512s' does not hold numbers", key);
  if (!f.shape.n) return wv_from_host(s, value->data, f.shape, dtypes[f.type]);
  unsigned char *const elements = f.next = malloc(value->bytes);
  if (!elements) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  wv_array *a = flatten(&f, value->data, 0)
                    ? wv_from_host(s, elements, f.shape, dtypes[f.type])
                    : WVI_REFUSE(call, WV_ERR_SHAPE, "the lists of '%.512s' differ in length or type", key);
  free(elements);
  return a;
}
