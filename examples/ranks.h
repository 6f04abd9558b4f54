/* The processes that an example shares its work among: those that mpirun started, or else this one alone. */
#ifndef WEAVE_EXAMPLES_RANKS_H
#define WEAVE_EXAMPLES_RANKS_H

#include <stdlib.h>
#include <weave/weave.h>

typedef struct {
  int rank, count;
  struct wv_mpi_group *group; /* NULL for a process on its own */
} ranks;

/* Without a launcher, MPI_Init would start one. */
static inline bool was_launched(void) {
  return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMI_SIZE") || getenv("PMIX_RANK");
}

#ifdef WITH_MPI
#include <weave/mpi.h>

static inline wv_status join_ranks(ranks *r) {
  *r = (ranks){.count = 1};
  if (!was_launched()) return WV_OK;
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  const wv_status status = wv_mpi_open(MPI_COMM_WORLD, &r->group);
  r->rank = wv_mpi_rank(r->group);
  r->count = wv_mpi_size(r->group);
  return status;
}

static inline wv_array *sum_over_ranks(wv_scope *s, wv_array *a, const ranks *r) {
  return r->group ? wv_mpi_all_sum(s, a, r->group) : a;
}

/* A rank that still waits for this one gets an error. */
static inline void leave_ranks(ranks *r) {
  wv_mpi_close(r->group);
  if (was_launched()) MPI_Finalize();
}
#else
static inline wv_status join_ranks(ranks *r) {
  *r = (ranks){.count = 1};
  return was_launched() ? wv_fail(WV_ERR_ARGUMENT, "this program was built without MPI") : WV_OK;
}

static inline wv_array *sum_over_ranks(wv_scope *s, wv_array *a, const ranks *r) {
  (void)s, (void)r;
  return a;
}

static inline void leave_ranks(ranks *r) { (void)r; }
#endif

/* Replaces each array of a dictionary by its sum, and returns the dictionary. */
static inline wv_dict *sum_each_over_ranks(wv_scope *s, wv_dict *d, const ranks *r) {
  for (size_t i = 0; r->group && i < wv_dict_count(d); i++)
    wv_dict_set(d, wv_dict_name(d, i), sum_over_ranks(s, wv_dict_get(s, d, wv_dict_name(d, i)), r));
  return d;
}

#endif
