#!/usr/bin/env bash
# The shared library exports exactly the functions that the headers declare, and links no GPU runtime. Every
# global name in the static library starts with wv_ or wvi_.
#
#   exports.sh SHARED_LIBRARY STATIC_LIBRARY INCLUDE_FOLDER
set -euo pipefail

declared=$("$CC" -E -P -I"$3" "$3/weave/weave.h" | grep -v '^typedef' | grep -oE '\bwv_[a-z0-9_]+\(' | tr -d '(' | sort -u)
exported=$(nm -D --defined-only "$1" | awk '{print $3}' | sort)
diff <(echo "$declared") <(echo "$exported")

needed=$(readelf -d "$1" | grep NEEDED)
if grep -E 'hip|cuda|nvrtc' <<<"$needed"; then exit 1; fi

# Names that start with two underscores are the compiler's.
globals=$(nm -g --defined-only "$2" | awk 'NF == 3 {print $3}')
if grep -vE '^(wvi?_|__)' <<<"$globals"; then exit 1; fi
