/* The data of a collective. It moves as bytes, in rounds whose counts fit an int.
 *
 * MPI's own reductions lack several dtypes and NumPy's rules for NaN, and do not promise each rank the same
 * bits. So each rank collects one share of a round from everybody, folds it with Weave, and sends the result
 * to all. */
#include <stdlib.h>
#include <string.h>

#include "mpi/group.h"

#define ROUND_BYTES ((int64_t)4 << 20)

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t bytes_of(const wvi_ticket *t) {
  int64_t bytes = (int64_t)wv_dtype_size((wv_dtype)t->dtype);
  for (int d = 0; d < t->shape.n; d++) bytes *= t->shape.at[d];
  return bytes;
}

static wv_status broadcast(wv_mpi_group *g, const wvi_ticket *t, const char *input, char *output) {
  const int64_t bytes = bytes_of(t);
  if (g->rank == t->root) memcpy(output, input, (size_t)bytes);
  wv_status status = WV_OK;
  for (int64_t at = 0; at < bytes && status == WV_OK; at += ROUND_BYTES)
    status = wvi_mpi_check(
        g, MPI_Bcast(output + at, (int)least(ROUND_BYTES, bytes - at), MPI_BYTE, t->root, g->communicator));
  return status;
}

/* The ranks' pieces of a round lie `pitch` bytes apart, which only a datatype's extent can say past 2^31. */
static int gather_round(wv_mpi_group *g, const char *input, char *output, int bytes, int64_t pitch) {
  MPI_Datatype piece, spaced;
  int code = MPI_Type_contiguous(bytes, MPI_BYTE, &piece);
  if (code != MPI_SUCCESS) return code;
  code = MPI_Type_create_resized(piece, 0, (MPI_Aint)pitch, &spaced);
  (void)MPI_Type_free(&piece);
  if (code != MPI_SUCCESS) return code;
  code = MPI_Type_commit(&spaced);
  if (code == MPI_SUCCESS) code = MPI_Allgather(input, bytes, MPI_BYTE, output, 1, spaced, g->communicator);
  (void)MPI_Type_free(&spaced);
  return code;
}

static wv_status gather(wv_mpi_group *g, const wvi_ticket *t, const char *input, char *output) {
  const int64_t bytes = bytes_of(t);
  wv_status status = WV_OK;
  for (int64_t at = 0; at < bytes && status == WV_OK; at += ROUND_BYTES)
    status = wvi_mpi_check(
        g, gather_round(g, input + at, output + at, (int)least(ROUND_BYTES, bytes - at), bytes));
  return status;
}

/* Folds a matrix with a row for each rank. */
static wv_status fold(const wvi_ticket *t, const char *rows, int ranks, int64_t length, char *output) {
  const wv_dtype dtype = (wv_dtype)t->dtype;
  wv_scope *s = wv_scope_open("cpu");
  wv_array *all = wv_adopt(s, rows, WV_DIMS(ranks, length), NULL, dtype, NULL, NULL);
  wv_array *folded = (t->kind == WVI_ALL_SUM   ? wv_sum
                      : t->kind == WVI_ALL_MAX ? wv_max
                                               : wv_min)(s, all, WV_DIMS(0), false);
  const wv_status status = wv_read(wv_astype(s, folded, dtype), output, (size_t)length, dtype);
  (void)wv_scope_close(s);
  return status;
}

/* The bytes that one rank folds in a round of at most `bytes`: whole elements, at least one. */
static int share_of(const wv_mpi_group *g, const wvi_ticket *t, int64_t bytes) {
  const int64_t size = (int64_t)wv_dtype_size((wv_dtype)t->dtype);
  return (int)((least(bytes, ROUND_BYTES) / size + g->size - 1) / g->size * size);
}

/* A rank whose fold fails goes on with the rounds, and says so at the end. */
static wv_status reduce(wv_mpi_group *g, const wvi_ticket *t, const char *input, char *output, char *rows) {
  int *const shares = g->counts, *const starts = shares + g->size, *const lengths = starts + g->size,
             *const places = lengths + g->size;
  const int64_t bytes = bytes_of(t), size = (int64_t)wv_dtype_size((wv_dtype)t->dtype);
  wv_status folded = WV_OK;
  for (int64_t at = 0; at < bytes; at += ROUND_BYTES) {
    const int64_t round = least(ROUND_BYTES, bytes - at), share = share_of(g, t, round);
    for (int rank = 0; rank < g->size; rank++) {
      starts[rank] = (int)least(rank * share, round);
      shares[rank] = (int)least(share, round - starts[rank]);
    }
    const int own = shares[g->rank];
    for (int rank = 0; rank < g->size; rank++) {
      lengths[rank] = own;
      places[rank] = rank * own;
    }
    int code =
        MPI_Alltoallv(input + at, shares, starts, MPI_BYTE, rows, lengths, places, MPI_BYTE, g->communicator);
    if (code != MPI_SUCCESS) return wvi_mpi_check(g, code);
    if (folded == WV_OK && own) folded = fold(t, rows, g->size, own / size, output + at + starts[g->rank]);
    code = MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, output + at, shares, starts, MPI_BYTE, g->communicator);
    if (code != MPI_SUCCESS) return wvi_mpi_check(g, code);
  }
  return wvi_mpi_agree(g, t, folded);
}

wv_status wvi_mpi_transfer(wv_mpi_group *group, const wvi_ticket *ticket, const char *input, char *output) {
  const bool reduces = ticket->kind < WVI_ALL_GATHER;
  char *rows =
      reduces ? malloc((size_t)group->size * (size_t)share_of(group, ticket, bytes_of(ticket))) : NULL;
  wv_status status =
      wvi_mpi_agree(group, ticket, reduces && !rows ? wv_fail(WV_ERR_MEMORY, "out of host memory") : WV_OK);
  if (status == WV_OK)
    status = reduces ? reduce(group, ticket, input, output, rows)
                     : (ticket->kind == WVI_BROADCAST ? broadcast : gather)(group, ticket, input, output);
  free(rows);
  return status;
}
