target_sources(weave_objects PRIVATE callback.c custom_kernel.c gather.c matmul.c scan.c scatter.c sort.c)
