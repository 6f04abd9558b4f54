target_sources(weave_objects PRIVATE amd.c hiprtc.c library.c nvidia.c nvrtc.c)
