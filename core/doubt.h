/* Bad indices and values, which are found only while computing, and on a GPU known only after a wait.
 *
 * A gather or a scatter gets a doubt, and a place on its device's board for a fault. Every array that
 * is stored from its result holds that doubt, joined with those of its other inputs. So nothing waits until
 * someone wants a result, and a fault reaches the dependants and no others. Any thread may call these. */
#ifndef WEAVE_CORE_DOUBT_H
#define WEAVE_CORE_DOUBT_H

#include "backend/backend.h"

/* NULL stands for no doubt. */
typedef struct wvi_doubt wvi_doubt;

/* These give a new reference, or false if the host is out of memory. `age` counts the evaluations behind
 * it. */
bool wvi_doubt_create(wvi_device *device, const wvi_detail *routine, wvi_doubt **out_doubt);
bool wvi_doubt_join(wvi_doubt *a, wvi_doubt *b, int age, wvi_doubt **out_doubt);

/* A new reference, or NULL if it is known to be unfounded. */
wvi_doubt *wvi_doubt_inherit(wvi_doubt *doubt);
void wvi_doubt_release(wvi_doubt *doubt);

/* 0 once it is settled. */
int wvi_doubt_age(const wvi_doubt *doubt);

/* A node whose indices some work checks. */
typedef struct {
  int32_t source; /* its place in the evaluation's list of nodes */
  wvi_doubt *doubt;
} wvi_check;

/* Runs the work that up to WVI_MAX_OPERANDS new doubts of one device are about. It gets a fault for each. */
typedef wv_status wvi_checking_work(void *context, wvi_fault *faults);
WVI_CHECKED wv_status wvi_doubt_run(const wvi_check *checks, int count, wvi_checking_work *work,
                                    void *context);

/* Waits for the checks. It fails only if a device does. */
WVI_CHECKED wv_status wvi_doubt_settle(wvi_doubt *doubt);

/* The message of a fault that is known by now, or NULL. It lives as long as the doubt. */
const char *wvi_doubt_fault(const wvi_doubt *doubt);

/* Its status, or WV_OK. */
wv_status wvi_doubt_status(const wvi_doubt *doubt);

#endif
