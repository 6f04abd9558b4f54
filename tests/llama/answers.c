#include "tests/llama/answers.h"

#include <math.h>
#include <stdlib.h>

int64_t read_list(const json_t *list, int64_t *out) {
  for (size_t i = 0; i < json_array_size(list); i++) out[i] = json_integer_value(json_array_get(list, i));
  return (int64_t)json_array_size(list);
}

void check_texts(const json_t *answers, const tokenizer *words) {
  const json_t *texts = json_object_get(answers, "texts");
  assert_true(json_array_size(texts) > 0);
  for (size_t i = 0; i < json_array_size(texts); i++) {
    const char *text = text_at(json_array_get(texts, i), "text");
    int64_t got[128], expected[128];
    const int64_t count = read_list(json_object_get(json_array_get(texts, i), "tokens"), expected);
    assert_int_equal(tokenizer_encode(words, text, got), count);
    assert_memory_equal(got, expected, count * sizeof *got);
    char written[256] = "";
    FILE *out = fmemopen(written, sizeof written, "w");
    for (int64_t t = 0; t < count; t++) tokenizer_write(words, got[t], t == 0, out);
    fclose(out);
    assert_string_equal(written, text);
  }
}

int64_t check_logits(const json_t *answers, wv_array **logits, int64_t position, double *worst) {
  const int64_t vocabulary = wv_dim(*logits, -1), first = position * vocabulary, size = wv_size(*logits);
  const int64_t step = json_integer_value(json_object_get(answers, "logit_step"));
  float *values = malloc(size * sizeof *values);
  assert_ok(wv_read(*logits, values, size, WV_FLOAT32));
  wv_assign(logits, NULL);
  for (int64_t i = (first + step - 1) / step; i * step < first + size; i++) {
    const double error = fabs(values[i * step - first] -
                              json_number_value(json_array_get(json_object_get(answers, "logits"), i)));
    if (!(error <= *worst)) *worst = error;
  }
  const float *last = values + size - vocabulary;
  int64_t best = 0;
  for (int64_t i = 1; i < vocabulary; i++) best = last[i] > last[best] ? i : best;
  free(values);
  return best;
}
