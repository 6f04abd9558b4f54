/* What the parts of weave::mpi share. The library uses only what libweave exports.
 *
 * Each collective starts with an exchange of tickets, which say what each rank wants or why it cannot go on.
 * All ranks draw the same verdict from them, and data moves only if that is good. */
#ifndef WEAVE_MPI_GROUP_H
#define WEAVE_MPI_GROUP_H

#include <weave/mpi.h>

typedef enum {
  WVI_ALL_SUM,
  WVI_ALL_MAX,
  WVI_ALL_MIN,
  WVI_ALL_GATHER,
  WVI_BROADCAST,
  WVI_CLOSE
} wvi_collective;

typedef struct {
  int32_t kind; /* wvi_collective */
  int32_t status, dtype, root;
  wv_dims shape;     /* of the input */
  char message[232]; /* unless the status is WV_OK */
} wvi_ticket;

struct wv_mpi_group {
  wv_mpi_group *next;
  MPI_Comm communicator; /* MPI_COMM_NULL once it is freed */
  MPI_Request farewell;  /* of the ticket that says that this rank has closed */
  int rank, size;
  bool closed;   /* by the user */
  char end[192]; /* why nothing more can be exchanged; else "" */
  int *counts;   /* room for four lists with an entry for each rank */
  wvi_ticket tickets[];
};

/* wv_fail with a format. */
wv_status wvi_mpi_fail(wv_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* tickets.c */

const char *wvi_mpi_name(int kind);

/* The status for what an MPI call returned. After a failure the group has ended. */
wv_status wvi_mpi_check(wv_mpi_group *group, int code);

/* Exchanges tickets and gives the verdict. A status other than WV_OK goes out with the thread's message. */
wv_status wvi_mpi_agree(wv_mpi_group *group, const wvi_ticket *wanted, wv_status status);

/* Starts this rank's last exchange, unless the group has ended. */
void wvi_mpi_say_farewell(wv_mpi_group *group);

/* transfer.c: a whole collective between dense arrays, tickets included. */
wv_status wvi_mpi_transfer(wv_mpi_group *group, const wvi_ticket *ticket, const char *input, char *output);

/* queue.c */

/* The lazy result of a collective, on the CPU and last in the queue. If it is an error, nothing is queued. */
wv_array *wvi_mpi_enqueue(wv_scope *s, wv_mpi_group *group, const wvi_ticket *ticket, wv_array *a,
                          wv_dims shape);

#endif
