#include <weave/types.h>

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *wv_version(void) { return VERSION_TEXT(WV_VERSION_MAJOR, WV_VERSION_MINOR, WV_VERSION_PATCH); }
