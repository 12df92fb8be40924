library_sources += lib/conv/depthwise/box.c lib/conv/depthwise/box.h lib/conv/depthwise/choice.c \
	lib/conv/depthwise/choice.h lib/conv/depthwise/groups.c lib/conv/depthwise/methods.h \
	lib/conv/depthwise/planes.c lib/conv/depthwise/shape.c lib/conv/depthwise/shape.h \
	lib/conv/depthwise/strips.c
kernel_files += lib/conv/depthwise/axes.cuh lib/conv/depthwise/box.cuh \
	lib/conv/depthwise/correlate.cuh lib/conv/depthwise/gather.cuh lib/conv/depthwise/groups.cu \
	lib/conv/depthwise/groups_filter.cu lib/conv/depthwise/line.cuh lib/conv/depthwise/planes.cu \
	lib/conv/depthwise/slab.cuh lib/conv/depthwise/strip.cuh lib/conv/depthwise/strip.h \
	lib/conv/depthwise/strips.cu lib/conv/depthwise/table.cuh lib/conv/depthwise/unrolled.cuh \
	lib/conv/depthwise/walk.cuh

test_programs += tests/depthwise
tests_depthwise_SOURCES = tests/depthwise.c
tests_depthwise_LDADD = $(internal_test_libs)
