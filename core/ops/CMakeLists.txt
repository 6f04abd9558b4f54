target_sources(weave_objects PRIVATE assemble.c compare.c convert.c create.c elementwise.c ops.c pattern.c promote.c random.c range.c reduce.c
                                     routine.c softmax.c statistics.c view.c)
target_sources(weave_objects PRIVATE scatter.c take.c)
target_sources(weave_objects PRIVATE attention.c nn.c)
target_sources(weave_objects PRIVATE sort.c)
target_sources(weave_objects PRIVATE einsum.c matmul.c subscripts.c)
target_sources(weave_objects PRIVATE fold_by.c merge.c operator.c scan.c terms.c)
