target_sources(weave_objects PRIVATE builder.c choice.c compiler.c forms.c image.c prelude.c process.c program.c source.c
                                    unrolled.c unrolled_source.c)

set(code native_fold.inc native_start.inc native_types.inc native_complex.inc native_integer.inc ../view.h
         ../simd/math.h ../simd/math_angles.inc ../simd/math_exp.inc ../simd/math_float.inc ../simd/math_log.inc
         ../simd/math_power.inc ../simd/vector.h ../simd/vector_float.inc)
list(TRANSFORM code PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
weave_embed(native_code ${code})
