/* Bad indices and values, which are found only while computing, and on a GPU known only after a wait.
 *
 * A gather or a scatter gets a pending check, and a place in its device's fault buffer. Every array that is
 * stored from its result holds that check, joined with those of its other inputs. So nothing waits until
 * someone wants a result, and a fault reaches the dependants and no others. Any thread may call these. */
#ifndef WEAVE_CORE_PENDING_CHECK_H
#define WEAVE_CORE_PENDING_CHECK_H

#include "backend/backend.h"

/* NULL stands for nothing to check. */
typedef struct wvi_pending_check wvi_pending_check;

/* These give a new reference, or false if the host is out of memory. `age` counts the evaluations behind
 * it. */
bool wvi_pending_create(wvi_device *device, const wvi_params *routine, wvi_pending_check **out_pending);
bool wvi_pending_join(wvi_pending_check *a, wvi_pending_check *b, int age, wvi_pending_check **out_pending);

/* A new reference, or NULL if it is known to have passed. */
wvi_pending_check *wvi_pending_inherit(wvi_pending_check *pending);
void wvi_pending_release(wvi_pending_check *pending);

/* 0 once it is settled. */
int wvi_pending_age(const wvi_pending_check *pending);

/* A node whose indices some work checks. */
typedef struct {
  int32_t source; /* its place in the evaluation's list of nodes */
  wvi_pending_check *pending;
} wvi_check;

/* Runs the work that makes up to WVI_MAX_OPERANDS new checks on one device. It gets a fault for each. */
typedef wv_status wvi_checking_work(void *context, wvi_fault *faults);
WVI_CHECKED wv_status wvi_pending_run(const wvi_check *checks, int count, wvi_checking_work *work,
                                      void *context);

/* Waits for the checks. It fails only if a device does. */
WVI_CHECKED wv_status wvi_pending_settle(wvi_pending_check *pending);

/* The message of a fault that is known by now, or NULL. It lives as long as the pending check. */
const char *wvi_pending_fault(const wvi_pending_check *pending);

/* Its status, or WV_OK. */
wv_status wvi_pending_status(const wvi_pending_check *pending);

#endif
