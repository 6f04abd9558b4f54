/* The Llama example in float32 against what the transformers package gave; see llama_answers.py.
 *
 *   test_llama MODEL_DIR ANSWERS_FILE [TEST_GLOB] */
#include <stdlib.h>

#include "checkpoint.h"
#include "template.h"
#include "tests/llama/answers.h"

static checkpoint stored;
static model m = {.dtype = WV_FLOAT32, .cache_dtype = WV_FLOAT32};
static tokenizer *words;
static json_t *answers;
static int64_t tokens[320], token_count, prompt_length;

static void texts_become_the_same_tokens_and_come_back(void **state) { check_texts(answers, words); }

static void a_chat_becomes_the_same_tokens(void **state) {
  const char *template = wv_dict_metadata(stored.dict, KEY_TEMPLATE), *question, *reply, *next_question;
  assert_int_equal(json_unpack(answers, "{s[sss]}", "chat", &question, &reply, &next_question), 0);
  char *first = chat_turn(template, NULL, question, true),
       *second = chat_turn(template, NULL, next_question, false);
  char text[1024];
  snprintf(text, sizeof text, "%s%s%s", first, reply, second);
  free(first);
  free(second);
  int64_t got[320] = {(int64_t)wv_dict_metadata_number(stored.dict, KEY_START, -1)};
  const int start = tokenizer_adds_start(words);
  assert_int_equal(start + tokenizer_encode(words, text, got + start), prompt_length);
  assert_memory_equal(got, tokens, prompt_length * sizeof *got);
}

static int64_t check_step(int64_t count, double *worst) {
  const int64_t position = m.position;
  wv_scope *in = wv_scope_open(NULL);
  wv_array *logits = NULL;
  wv_assign(&logits,
            model_forward(in, &m, wv_from_host(in, tokens + position, WV_DIMS(count), WV_INT64), count));
  assert_ok(wv_scope_close(in));
  return check_logits(answers, &logits, position, worst);
}

static void decoding_gives_the_same_logits_and_tokens(void **state) {
  double worst = 0;
  assert_int_equal(token_count - prompt_length, 50);
  assert_ok(model_start(&m, token_count));
  (void)check_step(3, &worst);
  assert_int_equal(check_step(prompt_length - 3, &worst), tokens[prompt_length]);
  while (m.position + 1 < token_count) {
    const int64_t next = tokens[m.position + 1];
    assert_int_equal(check_step(1, &worst), next);
  }
  print_message("the logits differ by %.2g at most\n", worst);
  assert_true(worst < 1e-3);
}

static void a_long_text_is_read_in_parts(void **state) {
  enum { LENGTH = 300 };
  for (int64_t i = token_count; i < LENGTH; i++) tokens[i] = tokens[i % token_count];
  wv_scope *in = wv_scope_open(NULL);
  assert_ok(model_start(&m, LENGTH));
  wv_array *at_once = model_forward(in, &m, wv_from_host(in, tokens, WV_DIMS(LENGTH), WV_INT64), 1);
  assert_ok(model_start(&m, LENGTH));
  const int64_t left = model_read_ahead(&m, tokens, LENGTH);
  assert_in_range(left, 1, LENGTH - 1);
  wv_array *in_parts =
      model_forward(in, &m, wv_from_host(in, tokens + LENGTH - left, WV_DIMS(left), WV_INT64), 1);
  assert_values(wv_allclose(in, at_once, in_parts, 0, 1e-3, false), 1);
  wv_scope_close(in);
}

int main(int argc, char **argv) {
  if (argc < 3 || !*argv[1] || !wv_device_available(NULL)) return SKIPPED;
  wv_scope *weights = wv_scope_open(NULL);
  if (!checkpoint_from_folder(weights, argv[1], &stored) || !model_load(weights, &stored, &m)) return 1;
  answers = load_object(ANSWERS, argv[2]);
  words = tokenizer_open(stored.dict, m.vocabulary);
  if (!answers || !words) return 1;
  token_count = read_list(json_object_get(answers, "tokens"), tokens);
  prompt_length = json_integer_value(json_object_get(answers, "prompt_length"));
  const struct CMUnitTest tests[] = {cmocka_unit_test(texts_become_the_same_tokens_and_come_back),
                                     cmocka_unit_test(a_chat_becomes_the_same_tokens),
                                     cmocka_unit_test(decoding_gives_the_same_logits_and_tokens),
                                     cmocka_unit_test(a_long_text_is_read_in_parts)};
  if (argc > 3) cmocka_set_test_filter(argv[3]);
  const int failed = cmocka_run_group_tests(tests, NULL, NULL);
  json_decref(answers);
  tokenizer_free(words);
  model_free(&m);
  wv_scope_close(weights);
  return failed;
}
