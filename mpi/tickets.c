/* How ranks agree on a collective, or on its failure. */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "mpi/group.h"

wv_status wvi_mpi_fail(wv_status status, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return wv_fail(status, message);
}

const char *wvi_mpi_name(int kind) {
  static const char *const names[] = {"all_sum", "all_max", "all_min", "all_gather", "broadcast"};
  return names[kind];
}

static wv_status end_group(wv_mpi_group *group) {
  (void)snprintf(group->end, sizeof group->end, "%s", wv_last_error());
  return WV_ERR_IO;
}

wv_status wvi_mpi_check(wv_mpi_group *group, int code) {
  if (code == MPI_SUCCESS) return WV_OK;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  (void)MPI_Error_string(code, text, &length);
  (void)wvi_mpi_fail(WV_ERR_IO, "MPI failed: %s", text);
  return end_group(group);
}

typedef struct {
  char text[WV_MAX_DIMS * sizeof "9223372036854775807" + 64];
} description;

/* "all_sum of float32 (2,3)" */
static description describe(const wvi_ticket *t) {
  description d;
  char *at = d.text + sprintf(d.text, "%s of %s (", wvi_mpi_name(t->kind), wv_dtype_name((wv_dtype)t->dtype));
  for (int i = 0; i < t->shape.n; i++)
    at += sprintf(at, "%" PRId64 "%s", t->shape.at[i], i + 1 < t->shape.n || i == 0 ? "," : "");
  (void)sprintf(at, t->kind == WVI_BROADCAST ? ") from rank %d" : ")", t->root);
  return d;
}

static wv_status compare(const wvi_ticket *first, const wvi_ticket *other, int rank) {
  const bool same_call = first->kind == other->kind && first->root == other->root;
  const bool same_shape =
      first->shape.n == other->shape.n &&
      memcmp(first->shape.at, other->shape.at, (size_t)first->shape.n * sizeof(int64_t)) == 0;
  if (same_call && same_shape && first->dtype == other->dtype) return WV_OK;
  return wvi_mpi_fail(!same_call    ? WV_ERR_ARGUMENT
                      : !same_shape ? WV_ERR_SHAPE
                                    : WV_ERR_DTYPE,
                      "rank 0 has %s, but rank %d has %s", describe(first).text, rank, describe(other).text);
}

static wv_status verdict(wv_mpi_group *group) {
  const wvi_ticket *t = group->tickets;
  for (int rank = 0; rank < group->size; rank++) {
    if (t[rank].kind != WVI_CLOSE) continue;
    (void)wvi_mpi_fail(WV_ERR_IO, "rank %d has left the group", rank);
    return end_group(group);
  }
  for (int rank = 0; rank < group->size; rank++)
    if (t[rank].status != WV_OK)
      return wvi_mpi_fail((wv_status)t[rank].status, "rank %d failed: %s", rank, t[rank].message);
  wv_status status = WV_OK;
  for (int rank = 1; rank < group->size && status == WV_OK; rank++) status = compare(t, &t[rank], rank);
  return status;
}

/* Every exchange is nonblocking, since a farewell is, and MPI does not match the two kinds. */
static int post(wv_mpi_group *group, MPI_Request *request) {
  return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, group->tickets, sizeof(wvi_ticket), MPI_BYTE,
                        group->communicator, request);
}

wv_status wvi_mpi_agree(wv_mpi_group *group, const wvi_ticket *wanted, wv_status status) {
  if (*group->end) return wv_fail(WV_ERR_IO, group->end);
  wvi_ticket *own = &group->tickets[group->rank];
  *own = *wanted;
  own->status = (int32_t)status;
  if (status != WV_OK) (void)snprintf(own->message, sizeof own->message, "%s", wv_last_error());
  MPI_Request request;
  int code = post(group, &request);
  if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  return code == MPI_SUCCESS ? verdict(group) : wvi_mpi_check(group, code);
}

void wvi_mpi_say_farewell(wv_mpi_group *group) {
  if (*group->end) return;
  group->tickets[group->rank] = (wvi_ticket){.kind = WVI_CLOSE};
  if (post(group, &group->farewell) != MPI_SUCCESS) group->farewell = MPI_REQUEST_NULL;
  (void)snprintf(group->end, sizeof group->end, "this rank has left the group");
}
