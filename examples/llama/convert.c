/* Writes a checkpoint as a GGUF file, with its matrices in a format. */
#include <string.h>
#include <strings.h>

#include "checkpoint.h"
#include "files.h"

struct weight_format {
  const char *name;
  int file_type;  /* what GGUF calls a file of mostly this */
  wv_dtype dtype; /* uint8 if it is quantised */
  wv_quantization blocks;
  wv_quantization short_blocks; /* for rows that are no multiple of 256 */
};

static const weight_format formats[] = {
    {"float32", 0, WV_FLOAT32, 0, 0},         {"float16", 1, WV_FLOAT16, 0, 0},
    {"bfloat16", 32, WV_BFLOAT16, 0, 0},      {"q4_0", 2, WV_UINT8, WV_Q4_0, WV_Q4_0},
    {"q4_1", 3, WV_UINT8, WV_Q4_1, WV_Q4_1},  {"q5_0", 8, WV_UINT8, WV_Q5_0, WV_Q5_0},
    {"q5_1", 9, WV_UINT8, WV_Q5_1, WV_Q5_1},  {"q8_0", 7, WV_UINT8, WV_Q8_0, WV_Q8_0},
    {"q4_k", 14, WV_UINT8, WV_Q4_K, WV_Q5_0}, {"q5_k", 16, WV_UINT8, WV_Q5_K, WV_Q5_1},
    {"q6_k", 18, WV_UINT8, WV_Q6_K, WV_Q8_0}};

const weight_format *weight_format_named(const char *name) {
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (strcasecmp(name, formats[i].name) == 0) return &formats[i];
  return NULL;
}

/* Vectors are small, and the matrix that gives the logits is the most sensitive, so they keep more bits. */
static wv_array *converted(wv_scope *s, wv_array *a, const weight_format *format, bool gives_logits) {
  if (wv_ndim(a) < 2) return wv_astype(s, a, WV_FLOAT32);
  if (format->dtype != WV_UINT8) return wv_astype(s, a, format->dtype);
  if (wv_dim(a, -1) % 32) return wv_astype(s, a, WV_FLOAT16);
  if (gives_logits && format->blocks != WV_Q8_0) format = weight_format_named("q6_k");
  const wv_quantization blocks = wv_dim(a, -1) % 256 ? format->short_blocks : format->blocks;
  wv_quantization old = blocks;
  if (wv_packed(s, a, &old) && old == blocks) return a;
  return wv_dequantize(s, wv_quantize(s, a, blocks), blocks, WV_FLOAT32);
}

/* One array at a time, so that each original is freed before the next is converted. */
static wv_status convert_entry(const checkpoint *c, const char *device, const char *name,
                               const weight_format *format) {
  wv_scope *s = wv_scope_open(device);
  wv_array *a = wv_dict_get(s, c->dict, name);
  if (!c->interleaved && (strstr(name, ".attn_q.") || strstr(name, ".attn_k.")))
    a = interleaved_rows(s, a, (int64_t)wv_dict_metadata_number(c->dict, KEY_HEAD_WIDTH, 0));
  const char *output = wv_dict_has(c->dict, "output.weight") ? "output.weight" : "token_embd.weight";
  a = converted(s, a, format, strcmp(name, output) == 0);
  wv_array *stored = wv_packed(s, a, NULL);
  wv_status status = wv_eval(stored ? &stored : &a, 1);
  if (status == WV_OK) status = wv_dict_set(c->dict, name, a);
  wv_scope_close(s);
  return status;
}

bool checkpoint_save(const char *device, checkpoint *c, const weight_format *format, const char *file) {
  wv_status status = WV_OK;
  for (size_t i = 0; i < wv_dict_count(c->dict) && status == WV_OK; i++)
    status = convert_entry(c, device, wv_dict_name(c->dict, i), format);
  c->interleaved = true;
  wv_dict_set_metadata_number(c->dict, "general.file_type", format->file_type, WV_UINT32);
  wv_dict_set_metadata_number(c->dict, "general.quantization_version", 2, WV_UINT32);
  return (status == WV_OK && wv_save_gguf(c->dict, file) == WV_OK) || REFUSE("%s", wv_last_error());
}
