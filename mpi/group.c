/* A group's life. It is freed once the user has closed it and its farewell has gone out. */
#include "mpi/group.h"

#include <stdlib.h>

static wv_mpi_group *groups;
static bool watching_finalize;

/* Whether MPI no longer needs the group. */
static bool finish(wv_mpi_group *g, bool wait) {
  if (g->communicator == MPI_COMM_NULL) return true;
  int done = 1;
  (void)(wait ? MPI_Wait(&g->farewell, MPI_STATUS_IGNORE) : MPI_Test(&g->farewell, &done, MPI_STATUS_IGNORE));
  if (done) (void)MPI_Comm_free(&g->communicator);
  return done;
}

static void destroy(wv_mpi_group *g) {
  if (g) free(g->counts);
  free(g);
}

static void sweep(bool finalizing) {
  for (wv_mpi_group **link = &groups; *link;) {
    wv_mpi_group *g = *link;
    if ((g->closed || finalizing) && finish(g, finalizing) && g->closed) {
      *link = g->next;
      destroy(g);
    } else {
      link = &g->next;
    }
  }
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF. All farewells start before any is waited
 * for, since another rank may be waiting in any of the groups. */
static int before_finalize(MPI_Comm self, int key, void *value, void *state) {
  (void)self, (void)key, (void)value, (void)state;
  (void)wv_mpi_flush();
  for (wv_mpi_group *g = groups; g; g = g->next) wvi_mpi_say_farewell(g);
  sweep(true);
  return MPI_SUCCESS;
}

static bool watch_finalize(void) {
  int key = 0;
  if (watching_finalize) return true;
  if (MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_finalize, &key, NULL) != MPI_SUCCESS) return false;
  watching_finalize = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS;
  (void)MPI_Comm_free_keyval(&key);
  return watching_finalize;
}

static wv_status check_communicator(MPI_Comm communicator) {
  int started = 0, ended = 0, joins_two = 0;
  (void)MPI_Initialized(&started);
  (void)MPI_Finalized(&ended);
  if (!started || ended)
    return wv_fail(WV_ERR_ARGUMENT, "mpi_open: call it between MPI_Init and MPI_Finalize");
  if (communicator == MPI_COMM_NULL || MPI_Comm_test_inter(communicator, &joins_two) != MPI_SUCCESS ||
      joins_two)
    return wv_fail(WV_ERR_ARGUMENT, "mpi_open: the communicator is not an intracommunicator");
  return WV_OK;
}

static wv_mpi_group *create(MPI_Comm own) {
  int size = 0;
  (void)MPI_Comm_size(own, &size);
  wv_mpi_group *g = calloc(1, sizeof *g + (size_t)size * sizeof *g->tickets);
  if (g) g->counts = calloc(4 * (size_t)size, sizeof *g->counts);
  if (!g || !g->counts || !watch_finalize()) {
    destroy(g);
    return NULL;
  }
  g->communicator = own;
  g->farewell = MPI_REQUEST_NULL;
  g->size = size;
  (void)MPI_Comm_rank(own, &g->rank);
  return g;
}

wv_status wv_mpi_open(MPI_Comm communicator, wv_mpi_group **group) {
  if (group) *group = NULL;
  const wv_status status = check_communicator(communicator);
  if (status != WV_OK) return status;
  /* Other ranks may be waiting for a pending collective before they come here. Its result keeps any failure.
   */
  (void)wv_mpi_flush();
  sweep(false);
  MPI_Comm own;
  if (MPI_Comm_dup(communicator, &own) != MPI_SUCCESS)
    return wv_fail(WV_ERR_IO, "mpi_open: MPI_Comm_dup failed");
  (void)MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
  wv_mpi_group *g = group ? create(own) : NULL;
  int worst = g ? WV_OK : group ? WV_ERR_MEMORY : WV_ERR_ARGUMENT;
  if (MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, own) != MPI_SUCCESS) worst = WV_ERR_IO;
  if (!g || worst != WV_OK) {
    destroy(g);
    (void)MPI_Comm_free(&own);
    return wvi_mpi_fail((wv_status)worst, "mpi_open: %s",
                        worst == WV_ERR_IO       ? "MPI failed"
                        : worst == WV_ERR_MEMORY ? "a rank is out of host memory"
                                                 : "a rank's destination is NULL");
  }
  g->next = groups;
  *group = groups = g;
  return WV_OK;
}

wv_status wv_mpi_close(wv_mpi_group *group) {
  if (!group) return WV_OK;
  const wv_status status = wv_mpi_flush();
  wvi_mpi_say_farewell(group);
  group->closed = true;
  sweep(false);
  return status;
}

int wv_mpi_rank(const wv_mpi_group *group) { return group ? group->rank : -1; }

int wv_mpi_size(const wv_mpi_group *group) { return group ? group->size : -1; }
