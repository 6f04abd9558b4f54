/* The collectives as ops. */
#include <string.h>

#include "mpi/group.h"

/* An error array with the op's name and the thread's message. */
static wv_array *refuse(wv_scope *s, int kind, wv_status status) {
  (void)wvi_mpi_fail(status, "%s: %s", wvi_mpi_name(kind), wv_last_error());
  return wv_error_array(s, status, wv_last_error());
}

/* NULL if the call is sound. */
static wv_array *refusal(wv_scope *s, wv_array *a, const wvi_ticket *t, const wv_mpi_group *group) {
  if (!s || !a)
    return refuse(s, t->kind, wv_fail(WV_ERR_ARGUMENT, s ? "the array is NULL" : "the scope is NULL"));
  if (wv_error(a)) return wv_error_array(s, wv_status_of(a), wv_error(a));
  if (!group) return refuse(s, t->kind, wv_fail(WV_ERR_ARGUMENT, "the group is NULL"));
  if (t->root < 0 || t->root >= group->size)
    return refuse(s, t->kind,
                  wvi_mpi_fail(WV_ERR_ARGUMENT, "there is no rank %d among %d", t->root, group->size));
  if (t->kind == WVI_ALL_GATHER && wv_dim(a, 0) > INT64_MAX / group->size)
    return refuse(s, t->kind, wv_fail(WV_ERR_SHAPE, "the result has too many elements"));
  /* This gives the scope's own error. */
  return strcmp(wv_scope_device(s), "none") == 0 ? wv_to_device(s, a) : NULL;
}

static wv_dims result_shape(const wvi_ticket *t, int ranks) {
  wv_dims shape = t->shape;
  if (t->kind != WVI_ALL_GATHER) return shape;
  if (shape.n == 0) return WV_DIMS(ranks);
  shape.at[0] *= ranks;
  return shape;
}

static wv_array *collective(wv_scope *s, wv_array *a, wvi_collective kind, int root, wv_mpi_group *group) {
  const wvi_ticket ticket = {
      .kind = (int32_t)kind, .dtype = (int32_t)wv_dtype_of(a), .root = root, .shape = wv_shape(a)};
  wv_array *out = refusal(s, a, &ticket, group);
  if (!group) return out;
  if (!out && wv_size(a) == 0) {
    out = wv_zeros(s, result_shape(&ticket, group->size), wv_dtype_of(a));
  } else if (!out) {
    const char *device = wv_scope_device(s);
    (void)wv_scope_use(s, "cpu");
    out = wvi_mpi_enqueue(s, group, &ticket, a, result_shape(&ticket, group->size));
    (void)wv_scope_use(s, device);
    if (!wv_error(out)) return wv_to_device(s, out);
  }

  /* No evaluation runs anything for an error or an empty array, so these take their turn now. */
  (void)wv_mpi_flush();
  const wv_status own = wv_error(out) ? wv_fail(wv_status_of(out), wv_error(out)) : WV_OK;
  const wv_status agreed = wvi_mpi_agree(group, &ticket, own);
  if (own != WV_OK) (void)wv_fail(own, wv_error(out));
  return own != WV_OK || agreed == WV_OK ? out : refuse(s, (int)kind, agreed);
}

wv_array *wv_mpi_all_sum(wv_scope *s, wv_array *a, wv_mpi_group *group) {
  return collective(s, a, WVI_ALL_SUM, 0, group);
}

wv_array *wv_mpi_all_max(wv_scope *s, wv_array *a, wv_mpi_group *group) {
  return collective(s, a, WVI_ALL_MAX, 0, group);
}

wv_array *wv_mpi_all_min(wv_scope *s, wv_array *a, wv_mpi_group *group) {
  return collective(s, a, WVI_ALL_MIN, 0, group);
}

wv_array *wv_mpi_all_gather(wv_scope *s, wv_array *a, wv_mpi_group *group) {
  return collective(s, a, WVI_ALL_GATHER, 0, group);
}

wv_array *wv_mpi_broadcast(wv_scope *s, wv_array *a, int root, wv_mpi_group *group) {
  return collective(s, a, WVI_BROADCAST, root, group);
}
