# A user's project in C. Its program, -DPROGRAM, is the k-means example. With -DWEAVE_URL it fetches Weave and
# builds it; otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(WEAVE_URL)
  include(FetchContent)
  FetchContent_Declare(weave GIT_REPOSITORY ${WEAVE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weave)
else()
  find_package(weave 0.1 REQUIRED)
endif()

add_executable(shared ${PROGRAM})
target_link_libraries(shared PRIVATE weave::weave)
add_executable(static ${PROGRAM})
target_link_libraries(static PRIVATE weave::weave_static)
