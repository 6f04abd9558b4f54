target_sources(weave_objects PRIVATE callback.c custom_kernel.c fft.c gather.c linalg.c matmul.c scan.c scatter.c sort.c)
target_sources(weave_objects PRIVATE attention.c compact.c convolution.c quantized.c search.c)
