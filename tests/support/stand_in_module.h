/* A module that does its work on the host, so that what calls the real one can be tested without it. */
#ifndef WEAVE_TESTS_STAND_IN_MODULE_H
#define WEAVE_TESTS_STAND_IN_MODULE_H

#include "backend/rocm/module/module.h"

/* For one card at a time. It fails if its scratch memory is not aligned, and ends on each side in turn. */
const wvi_module *stand_in_module(wvi_gpu *gpu);

#endif
