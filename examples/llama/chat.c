#include "chat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "template.h"

typedef struct {
  int64_t tokens;
  double seconds;
} speed;

typedef struct {
  const language_model *lm;
  const chat_options *options;
  int64_t unseen; /* the last token of a reply that was cut short, which the model has yet to read; or -1 */
  speed reading, writing;
} conversation;

static wv_array *forward(wv_scope *s, void *m, wv_array *tokens) { return model_forward(s, m, tokens, 1); }

static bool ends_reply(const conversation *c, int64_t token) {
  return token == c->lm->end || (c->options->template && tokenizer_is_control(c->lm->tokenizer, token));
}

/* Has the model read some tokens, and writes its reply as it comes. */
static bool reply(conversation *c, const int64_t *tokens, int64_t count) {
  model *m = c->lm->model;
  const decoder d = {wv_device_of(m->embedding), c->options->how, m, forward, &m->position};
  const int64_t first = m->position + count, room = c->lm->capacity - first + 1;
  const int64_t limit = c->options->most_tokens < room ? c->options->most_tokens : room;
  double start = seconds();
  const int64_t left = model_read_ahead(m, tokens, count);
  if (!left) return REFUSE("%s", wv_last_error());
  wv_array *last = NULL;
  wv_scope *s = wv_scope_open(d.device);
  wv_assign(&last, wv_from_host(s, tokens + count - left, WV_DIMS(left), WV_INT64));
  wv_scope_close(s);

  int64_t written = 0, batch = 1, next[MAX_BATCH];
  bool ended = false;
  for (; batch && !ended && written < limit; start = seconds()) {
    batch = next_tokens(&d, &last, written ? limit - written : 1, next);
    speed *phase = written ? &c->writing : &c->reading;
    *phase = (speed){phase->tokens + (written ? batch : count), phase->seconds + seconds() - start};
    for (int64_t i = 0; i < batch && !(ended = ends_reply(c, next[i])); i++) {
      tokenizer_write(c->lm->tokenizer, next[i], !written++ && c->options->template, stdout);
      c->unseen = next[i];
    }
    fflush(stdout);
  }
  wv_assign(&last, NULL);
  putchar('\n');
  fflush(stdout);
  /* A batch may have gone on past the end. */
  if (ended) m->position = first + written, c->unseen = -1;
  if (!ended && written == room) complain("the context of %" PRId64 " tokens is full", c->lm->capacity);
  return batch || REFUSE("%s", wv_last_error());
}

static bool answer_text(conversation *c, const char *text) {
  const language_model *lm = c->lm;
  int64_t *tokens = calloc(most_tokens(strlen(text)) + 1, sizeof *tokens);
  if (!tokens) return REFUSE("out of memory");
  tokens[0] = lm->model->position ? c->unseen : lm->start;
  const int64_t before = tokens[0] >= 0, encoded = tokenizer_encode(lm->tokenizer, text, tokens + before);
  const int64_t count = before + encoded, total = lm->model->position + count;
  bool sound = encoded >= 0 && (count > 0 || REFUSE("the prompt is empty")) &&
               (total <= lm->capacity ||
                REFUSE("the text has %" PRId64 " tokens, and the context %" PRId64, total, lm->capacity));
  if (sound && !c->options->template) fputs(text, stdout);
  sound = sound && reply(c, tokens, count);
  free(tokens);
  return sound;
}

static bool answer(conversation *c, const char *prompt) {
  const chat_options *o = c->options;
  if (!o->template) {
    c->lm->model->position = 0;
    return answer_text(c, prompt);
  }
  char *text = chat_turn(o->template, o->system, prompt, c->lm->model->position == 0);
  const bool sound = text ? answer_text(c, text) : REFUSE("out of memory");
  free(text);
  return sound;
}

static bool answer_lines(conversation *c) {
  char *line = NULL;
  size_t room = 0;
  bool sound = true;
  while (sound) {
    if (isatty(STDIN_FILENO)) fputs("> ", stderr);
    if (getline(&line, &room, stdin) < 0) break;
    line[strcspn(line, "\r\n")] = '\0';
    if (*line) sound = answer(c, line);
  }
  free(line);
  return sound;
}

static void report(const char *phase, speed of) {
  if (of.tokens)
    fprintf(stderr, "%s: %" PRId64 " tokens, %.1f a second\n", phase, of.tokens,
            (double)of.tokens / of.seconds);
}

bool chat(const language_model *lm, const chat_options *o, const char *prompt) {
  if (o->template && !chat_format_of(o->template))
    return REFUSE("this program does not know the model's chat template: write it out, and use --raw");
  conversation c = {.lm = lm, .options = o, .unseen = -1};
  if (!(prompt ? answer(&c, prompt) : answer_lines(&c))) return false;
  report("prompt", c.reading);
  report("decoding", c.writing);
  fprintf(stderr, "peak memory: %.1f MB\n",
          1e-6 * (double)wv_stat(wv_device_of(lm->model->embedding), WV_STAT_BYTES_PEAK));
  return true;
}
