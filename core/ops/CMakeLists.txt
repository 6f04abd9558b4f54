target_sources(weave_objects PRIVATE fft.c key.c spectrum.c)
target_sources(weave_objects PRIVATE convolution.c pool.c)
target_sources(weave_objects PRIVATE
  assemble.c attention.c compare.c composite.c convert.c create.c einsum.c elementwise.c fold_by.c matmul.c merge.c mixed.c nn.c operator.c
  ops.c pattern.c promote.c random.c range.c reduce.c rope.c routine.c scan.c scatter.c softmax.c sort.c statistics.c
  subscripts.c take.c terms.c unrounded.c view.c)
target_sources(weave_objects PRIVATE broadcast.c covariance.c diff.c dtype_info.c gather.c histogram.c interpolation.c
                                     nan_reductions.c next_after.c padding.c rows.c search.c select.c vector_products.c)
target_sources(weave_objects PRIVATE factorize.c linalg.c norm.c normalize.c ragged.c solve.c)
target_sources(weave_objects PRIVATE packed_matmul.c quantize.c)
