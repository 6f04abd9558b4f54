/* The descriptor of a search. Its result is integers, so it has no gradient rule. */
#include "backend/routines/search.h"

const wvi_primitive wvi_search_primitive = {.forms = {wvi_cpu_search, wvi_gpu_search}};
