/* The descriptor of a host callback. */
#include "backend/routines/callback.h"

const wvi_primitive wvi_callback_primitive = {
    .forms = {[WVI_CPU_FORM] = wvi_cpu_callback},
    .abandon = wvi_callback_abandon,
};
