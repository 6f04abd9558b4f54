/* An evaluation: it has a plan made and run, and hands the results to their nodes. */
#include "backend/registry.h"
#include "base/activity.h"
#include "base/float_environment.h"
#include "core/execute.h"
#include "core/history.h"
#include "core/holdings.h"
#include "core/lock.h"
#include "core/plan/plan.h"
#include "core/tracing.h"
#include "core/undo.h"

/* A loop that never waits settles its pending checks after this many evaluations, so that they do not pile
 * up. */
#define MAX_PENDING_AGE 256

/* A cached array that is asked for is stored for good, as if it had been computed now. */
static void claim_cached(wv_array *const *arrays, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!arrays[i]->buffer || wvi_is_stored_for_good(arrays[i])) continue;
    arrays[i]->caching = WVI_CLAIMED;
    wvi_offer_for_cut(wv_retain(arrays[i]), false);
    wvi_cut_offered();
    wvi_release(arrays[i]);
  }
}

static wv_status begin(wv_array *const *arrays, size_t count, wvi_plan **out_plan) {
  wvi_plan *plan = NULL;
  wv_status status = WV_OK;
  wvi_lock();
  for (;; wvi_await_evaluation()) {
    claim_cached(arrays, count);
    status = wvi_plan_get(arrays, count, &plan);
    if (status != WV_OK || plan) break;
  }
  wvi_unlock();
  *out_plan = plan;
  return status;
}

static void drop_outdated(const wvi_plan *plan) {
  for (int32_t i = 0; i < plan->result_count; i++)
    if (plan->results[i].node->buffer) wvi_note_newest(plan->results[i].node);
  wvi_drop_outdated();
}

/* After a failure the intermediates still alive are stored too, since their inputs may have been
 * overwritten; the next evaluation goes on from them. */
static void commit(wvi_plan *plan, bool failed) {
  bool has_cached = false;
  wvi_lock();
  for (int32_t i = 0; i < plan->result_count; i++) {
    const wvi_result *result = &plan->results[i];
    wv_array *node = result->node;
    wvi_buffer *buffer = plan->slots[result->slot].buffer;
    if (!buffer || (result->only_after_failure && !failed)) continue;
    if (!node->pending) node->pending = wvi_pending_inherit(result->pending);
    has_cached |= result->caches && node->size > WVI_FEW_ELEMENTS;
    const bool was_dropped = node->caching == WVI_DROPPED;
    if (result->caches) node->caching = was_dropped ? WVI_CACHED_AGAIN : WVI_CACHED;
    wvi_array_store(node, wvi_buffer_retain(buffer), result->offset, result->strides);
    if (was_dropped && !result->caches) node->caching = WVI_CLAIMED;
    wvi_offer_for_cut(node, result->loose);
  }
  if (has_cached) drop_outdated(plan);
  wvi_cut_offered();
  for (int32_t i = 0; i < plan->result_count; i++) plan->results[i].node->busy = false;
  wvi_announce_evaluation();
  wvi_unlock();
}

/* Giving memory back may wait for a device, so that is done without the lock. */
static void end(wvi_plan *plan) {
  for (int32_t i = 0; i < plan->result_count; i++) wvi_release(plan->results[i].node);
  for (int32_t i = 0; i < plan->slot_count; i++) wvi_empty_slot(&plan->slots[i]);
  wvi_lock();
  wvi_plan_release(plan);
  wvi_unlock();
}

static wv_status evaluate(wv_array *const *arrays, size_t count) {
  WVI_DEFAULT_FLOATS; /* inside a callback, the activity is not a new one */
  wvi_plan *plan = NULL;
  WVI_TRY(begin(arrays, count, &plan));
  wv_status status = WV_OK;
  for (int32_t i = 0; status == WV_OK && i < plan->result_count; i++)
    if (plan->results[i].ends_undo) status = wvi_make_undoable(plan->results[i].node);
  if (status == WV_OK) status = wvi_execute(plan);
  commit(plan, status != WV_OK);
  for (int32_t i = 0; plan->has_pending && status == WV_OK && i < plan->result_count; i++)
    if (wvi_pending_age(plan->results[i].pending) >= MAX_PENDING_AGE)
      status = wvi_pending_settle(plan->results[i].pending);
  end(plan);
  return status;
}

wv_status wv_eval_async(wv_array *const *arrays, size_t count) {
  if (!arrays && count) return WVI_FAIL(WV_ERR_ARGUMENT, "eval: the list of %zu arrays is NULL", count);
  bool all_stored = true;
  for (size_t i = 0; i < count; i++) {
    WVI_TRY(wvi_array_check("eval", arrays[i]));
    all_stored = all_stored && wvi_is_stored_for_good(arrays[i]);
  }
  if (all_stored) return WV_OK;
  WVI_TRY(wvi_check_not_tracing());

  wvi_activity_begin();
  const wv_status status = evaluate(arrays, count);
  wvi_activity_end();
  return status;
}

wv_status wv_eval(wv_array *const *arrays, size_t count) {
  WVI_TRY(wv_eval_async(arrays, count));
  for (size_t i = 0; i < count; i++)
    if (i == 0 || arrays[i]->device != arrays[i - 1]->device) WVI_TRY(wvi_device_wait(arrays[i]->device));
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_pending_settle(arrays[i]->pending));
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_array_check("eval", arrays[i]));
  return WV_OK;
}
