/* Streams. Work is put off as long as HIP allows, so a missing wait shows as stale data. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hipsim.h"

typedef struct command {
  struct command *next;
  enum { COPY, FILL, LAUNCH } kind;
  void *to;
  const void *from;
  int value;
  size_t bytes;
  const hipsim_kernel *kernel;
  uint32_t blocks, threads;
  max_align_t arguments[];
} command;

struct hipsim_stream {
  hipsim_stream *next;
  int card;
  bool is_null, blocking;
  command *first, **last;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hipsim_stream *streams;

static void execute(int card, command *c) {
  switch (c->kind) {
  case COPY: memmove(c->to, c->from, c->bytes); break;
  case FILL: memset(c->to, c->value, c->bytes); break;
  case LAUNCH:
    hipsim_translate_arguments(card, c->kernel->name, c->arguments, c->bytes);
    hipsim_run_grid(c->kernel, c->blocks, c->threads, c->arguments);
    hipsim_check_guards(c->kernel->name, c->arguments, c->bytes);
    break;
  }
}

static void drain(hipsim_stream *stream) {
  while (stream->first) {
    command *c = stream->first;
    stream->first = c->next;
    execute(stream->card, c);
    free(c);
  }
  stream->last = &stream->first;
}

/* The null stream and the blocking streams of a card take turns; other streams are independent. */
static void drain_predecessors(const hipsim_stream *stream) {
  for (hipsim_stream *other = streams; other; other = other->next)
    if (other->card == stream->card &&
        (stream->is_null ? other->blocking : stream->blocking && other->is_null))
      drain(other);
}

static hipsim_stream *add_stream(int card, bool is_null, bool blocking) {
  hipsim_stream *stream = hipsim_new(sizeof *stream);
  *stream = (hipsim_stream){streams, card, is_null, blocking, NULL, &stream->first};
  streams = stream;
  return stream;
}

hipsim_stream *hipsim_stream_open(int card, bool blocking) {
  pthread_mutex_lock(&lock);
  hipsim_stream *stream = add_stream(card, false, blocking);
  pthread_mutex_unlock(&lock);
  return stream;
}

hipsim_stream *hipsim_null_stream(int card) {
  pthread_mutex_lock(&lock);
  hipsim_stream *stream = streams;
  while (stream && !(stream->is_null && stream->card == card)) stream = stream->next;
  if (!stream) stream = add_stream(card, true, false);
  pthread_mutex_unlock(&lock);
  return stream;
}

int hipsim_stream_card(const hipsim_stream *stream) { return stream->card; }

static void enqueue(hipsim_stream *stream, const command *head, const void *arguments) {
  command *c = hipsim_new(sizeof *c + (arguments ? head->bytes : 0));
  *c = *head;
  if (arguments) memcpy(c->arguments, arguments, head->bytes);
  pthread_mutex_lock(&lock);
  drain_predecessors(stream);
  *stream->last = c;
  stream->last = &c->next;
  pthread_mutex_unlock(&lock);
}

void hipsim_queue_copy(hipsim_stream *stream, void *to, const void *from, size_t bytes) {
  enqueue(stream, &(command){.kind = COPY, .to = to, .from = from, .bytes = bytes}, NULL);
}

void hipsim_queue_fill(hipsim_stream *stream, void *to, int value, size_t bytes) {
  enqueue(stream, &(command){.kind = FILL, .to = to, .value = value, .bytes = bytes}, NULL);
}

void hipsim_queue_launch(hipsim_stream *stream, const hipsim_kernel *kernel, uint32_t blocks,
                         uint32_t threads, const void *arguments) {
  command launch = {.kind = LAUNCH,
                    .bytes = kernel->argument_bytes,
                    .kernel = kernel,
                    .blocks = blocks,
                    .threads = threads};
  enqueue(stream, &launch, arguments);
}

bool hipsim_is_queued(const hipsim_kernel *kernel) {
  bool found = false;
  pthread_mutex_lock(&lock);
  for (const hipsim_stream *stream = streams; stream; stream = stream->next)
    for (const command *c = stream->first; c; c = c->next) found = found || c->kernel == kernel;
  pthread_mutex_unlock(&lock);
  return found;
}

void hipsim_finish_stream(hipsim_stream *stream) {
  pthread_mutex_lock(&lock);
  drain(stream);
  drain_predecessors(stream);
  pthread_mutex_unlock(&lock);
}

void hipsim_finish_card(int card) {
  pthread_mutex_lock(&lock);
  for (hipsim_stream *stream = streams; stream; stream = stream->next)
    if (card < 0 || stream->card == card) drain(stream);
  pthread_mutex_unlock(&lock);
}
