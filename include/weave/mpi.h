/* Collectives over MPI: the optional library weave::mpi. weave.h does not include this header.
 *
 * Every rank of a group calls the same collectives in the same order, with arrays of one shape and dtype. The
 * results are lazy, and have the same bits on every rank. GPU arrays pass through the host.
 *
 * Order. A process issues its collectives, over all groups, in the order of these calls: computing one result
 * first computes the earlier ones that are still pending. So ranks may ask for their results in any order, or
 * not at all. A rank takes part at some time between the call and the first of: computing that result or a
 * later one, wv_mpi_flush, wv_mpi_close and MPI_Finalize. Call wv_mpi_flush before ranks wait for each other
 * in any other way with a collective pending.
 *
 * Errors. A collective fails on every rank if they disagree on it, or if on any rank its input is an error or
 * depends on an index out of range, or the evaluation that needs it fails first. The others get that rank's
 * status and message. It then stays failed, and so do those that were pending behind it; later ones work.
 * Once a rank has closed the group or called MPI_Finalize, the others get WV_ERR_IO, as they do if MPI fails.
 *
 * Threads. One thread at a time may call these, or compute what depends on a pending result. It must be
 * allowed to call MPI. */
#ifndef WEAVE_MPI_H
#define WEAVE_MPI_H

#include <mpi.h>
#include <weave/weave.h>

WV_BEGIN_DECLS

typedef struct wv_mpi_group wv_mpi_group;

/* Makes a group of the ranks of an intracommunicator, all of which must call this. The group has a duplicate
 * of it, so the caller's own messages never meet ours. *group is NULL after a failure. */
wv_status wv_mpi_open(MPI_Comm communicator, wv_mpi_group **group);

/* Flushes, returns that status, and frees the group, without waiting for other ranks to close it. Results
 * stay valid. It may follow MPI_Finalize. NULL is ignored. */
wv_status wv_mpi_close(wv_mpi_group *group);

/* This process's rank and the number of ranks; -1 for NULL. */
int wv_mpi_rank(const wv_mpi_group *group);
int wv_mpi_size(const wv_mpi_group *group);

/* Issues every pending collective of this process, and returns the status of the last. */
wv_status wv_mpi_flush(void);

/* Element by element over the ranks, as wv_sum, wv_max and wv_min, but in a's own dtype: integers wrap, and a
 * sum of bools is their or. */
wv_array *wv_mpi_all_sum(wv_scope *s, wv_array *a, wv_mpi_group *group);
wv_array *wv_mpi_all_max(wv_scope *s, wv_array *a, wv_mpi_group *group);
wv_array *wv_mpi_all_min(wv_scope *s, wv_array *a, wv_mpi_group *group);

/* The ranks' arrays concatenated along the first axis, in rank order. Scalars make a vector. */
wv_array *wv_mpi_all_gather(wv_scope *s, wv_array *a, wv_mpi_group *group);

/* The array of rank `root`. The others' arrays give only its shape and dtype. */
wv_array *wv_mpi_broadcast(wv_scope *s, wv_array *a, int root, wv_mpi_group *group);

WV_END_DECLS

#endif
