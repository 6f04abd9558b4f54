target_sources(weave_objects PRIVATE amd.c comgr.c hiprtc.c library.c nvidia.c nvrtc.c)
target_sources(weave_objects PRIVATE cufft.c rocfft.c)
target_sources(weave_objects PRIVATE cublas.c rocblas.c rocblas_files.c)
target_sources(weave_objects PRIVATE bundle.c cusolver.c rocsolver.c solver.c)
