#!/usr/bin/env bash
# Commits the library's sources, as they are now, to a new repository, and uses that by FetchContent.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
skip_without git

# The user's own settings, such as hooks and signing, stay out of it.
unset "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
mkdir "$work/weave"
cp -r "$source_folder"/{CMakeLists.txt,LICENSE,backend,base,cmake,core,include} "$work/weave"
git -C "$work/weave" init -q -b main
git -C "$work/weave" add .
git -C "$work/weave" -c user.name=test -c user.email=test@localhost commit -q -m Sources

# Unoptimised, the library compiles in a fraction of the time.
check_project c -DWEAVE_URL="file://$work/weave" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0

# It brings neither its tests nor its packaging into the project.
[[ ! -e $work/c/CPackConfig.cmake && -z $(find "$work/c" -name CTestTestfile.cmake) ]]
