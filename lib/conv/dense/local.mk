library_sources += lib/conv/dense/dense.c lib/conv/dense/rule.c lib/conv/dense/sweeps.c \
	lib/conv/dense/tiling.c lib/conv/dense/tiling.h lib/conv/pointwise.c lib/conv/slices.c
kernel_files += lib/conv/dense/dense.h lib/conv/dense/factors.cuh lib/conv/dense/filter.cu \
	lib/conv/dense/filter_grad.cu lib/conv/dense/forward.cu lib/conv/dense/items.cuh \
	lib/conv/dense/output.cuh lib/conv/dense/repair.cu lib/conv/dense/sheets.cuh \
	lib/conv/dense/sums.cuh lib/conv/dense/unit.cuh

test_programs += tests/conv_dense
tests_conv_dense_SOURCES = tests/conv_dense.c tests/conv_cases.h
tests_conv_dense_LDADD = $(test_libs)
