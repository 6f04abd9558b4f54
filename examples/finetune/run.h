/* A run of training, which saves itself in a folder and goes on from there. */
#ifndef FINETUNE_RUN_H
#define FINETUNE_RUN_H

#include <signal.h>

#include "../ranks.h"
#include "adapter.h"
#include "corpus.h"

typedef struct {
  const char *base, *folder; /* of the model, and for the results */
  int64_t steps, batch, save_every;
  double rate, max_norm;
  ranks team;
  model model;
  adapter adapter;
  corpus corpus;
} run;

/* The signal that asks it to save and stop after this step, or 0. */
extern volatile sig_atomic_t stop_signal;

/* Returns the exit status. On failure it says why on stderr. */
int train(wv_scope *s, run *r);

#endif
