target_sources(weave_objects PRIVATE amd.c copies.c hiprtc.c library.c namespace.c nvidia.c nvrtc.c)
target_sources(weave_objects PRIVATE cublas.c rocblas.c)
