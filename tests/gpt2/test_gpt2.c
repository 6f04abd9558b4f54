/* The GPT-2 example against what the transformers package gave; see answers.py.
 *
 *   test_gpt2 MODEL_DIR */
#include "model.h"
#include "tests/llama/answers.h"

static wv_scope *weights;
static model m;
static tokenizer *words;
static json_t *answers;
static int64_t tokens[128], token_count, prompt_length;

static int64_t stat_of(wv_stat_id which) { return wv_stat(NULL, which); }

static void texts_become_the_same_tokens_and_come_back(void **state) { check_texts(answers, words); }

/* Runs the next tokens, and compares the logits that the answers hold. Returns the likeliest next token. */
static int64_t check_step(int64_t count, double *worst) {
  const int64_t position = m.position;
  wv_scope *in = wv_scope_open(NULL);
  wv_array *logits = NULL;
  wv_assign(&logits,
            model_forward(in, &m, wv_from_host(in, tokens + m.position, WV_DIMS(count), WV_INT64), count));
  assert_ok(wv_scope_close(in));
  return check_logits(answers, &logits, position, worst);
}

static void decoding_gives_the_same_logits_and_tokens(void **state) {
  double worst = 0;
  assert_int_equal(token_count - prompt_length, 50);
  assert_ok(model_start(&m, token_count));
  /* In two parts, so that several queries meet keys that are cached already. */
  (void)check_step(3, &worst);
  assert_int_equal(check_step(prompt_length - 3, &worst), tokens[prompt_length]);
  int64_t lengths_that_compiled = 0;
  while (m.position + 1 < token_count) {
    const int64_t compiled = stat_of(WV_STAT_KERNELS_COMPILED), next = tokens[m.position + 1];
    assert_int_equal(check_step(1, &worst), next);
    lengths_that_compiled += stat_of(WV_STAT_KERNELS_COMPILED) > compiled;
  }
  print_message("the logits differ by %.2g at most; %d lengths compiled a kernel\n", worst,
                (int)lengths_that_compiled);
  assert_true(worst < 1e-3);
  assert_in_range(lengths_that_compiled, 0, 2);
}

static void the_cache_is_updated_in_place(void **state) {
  double worst = 0;
  const int64_t capacity = 20000, block_bytes = 2 * capacity * m.width * (int64_t)sizeof(float);
  assert_ok(model_start(&m, capacity));
  (void)check_step(3, &worst);
  assert_ok(wv_reset_peak(NULL));
  const int64_t before = stat_of(WV_STAT_BYTES_ACTIVE);
  (void)check_step(prompt_length - 3, &worst);
  (void)check_step(1, &worst);
  assert_in_range(stat_of(WV_STAT_BYTES_PEAK) - before, 0, block_bytes / 4);
}

int main(int argc, char **argv) {
  if (argc < 2 || !*argv[1] || !wv_device_available(NULL)) return SKIPPED;
  weights = wv_scope_open(NULL);
  if (!model_load(weights, argv[1], &m)) return 1;
  char name[64];
  snprintf(name, sizeof name, "answers_%d_layers.json", (int)m.depth);
  answers = load_object(ANSWERS, name);
  wv_dict *vocabulary = wv_dict_new(weights);
  if (vocabulary_from_gpt2_files(vocabulary, argv[1], m.vocabulary))
    words = tokenizer_open(vocabulary, m.vocabulary);
  if (!answers || !words) return 1;
  token_count = read_list(json_object_get(answers, "tokens"), tokens);
  prompt_length = json_integer_value(json_object_get(answers, "prompt_length"));
  const struct CMUnitTest tests[] = {cmocka_unit_test(texts_become_the_same_tokens_and_come_back),
                                     cmocka_unit_test(decoding_gives_the_same_logits_and_tokens),
                                     cmocka_unit_test(the_cache_is_updated_in_place)};
  const int failed = cmocka_run_group_tests(tests, NULL, NULL);
  json_decref(answers);
  tokenizer_free(words);
  model_free(&m);
  wv_scope_close(weights);
  return failed;
}
