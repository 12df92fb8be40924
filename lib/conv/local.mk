families += conv
pkginclude_HEADERS += include/gpunn/conv.h
dist_doc_DATA += doc/conv.md
examples += doc/examples/conv.c doc/examples/conv_train.c

library_sources += lib/conv/bias_grad.c lib/conv/bias_grad_cpu.c lib/conv/conv.c lib/conv/conv.h \
	lib/conv/cudnn.c lib/conv/cudnn.h lib/conv/cudnn_engine.c lib/conv/cudnn_graph.c \
	lib/conv/cudnn_graph.h lib/conv/cudnn_policy.c lib/conv/cudnn_run.c lib/conv/describe.c \
	lib/conv/across.c lib/conv/across.h lib/conv/across_math.h lib/conv/direct.c \
	lib/conv/im2col.c lib/conv/im2col.h lib/conv/im2col_pack.c lib/conv/launch.c lib/conv/lines.c lib/conv/lines.h \
	lib/conv/lines_math.h lib/conv/narrow.c lib/conv/portable.c lib/conv/rule.c \
	lib/conv/validate.c lib/vendor/cudnn.c lib/vendor/cudnn.h
kernel_files += lib/conv/bias_grad.cu lib/conv/combine.cu lib/conv/common.cuh lib/conv/geometry.h \
	lib/conv/launch.h lib/conv/narrow.cu lib/conv/narrow_filter_grad.cu lib/conv/portable.cu
verify_sources += verify/conv.c verify/conv.h verify/conv_job.h verify/conv_probe.c

test_programs += tests/conv tests/conv_errors tests/conv_variants
tests_conv_SOURCES = tests/conv.c tests/conv_cases.h
tests_conv_LDADD = $(test_libs)
tests_conv_errors_SOURCES = tests/conv_errors.c
tests_conv_errors_LDADD = $(test_libs)
tests_conv_variants_SOURCES = tests/conv_variants.c
tests_conv_variants_LDADD = $(internal_test_libs)
