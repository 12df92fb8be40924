library_sources += lib/conv/thin/box.c lib/conv/thin/cost.c lib/conv/thin/design.c \
	lib/conv/thin/methods.h lib/conv/thin/patches.c lib/conv/thin/rule.c lib/conv/thin/search.c \
	lib/conv/thin/search.h lib/conv/thin/slide.c lib/conv/thin/task.c
kernel_files += lib/conv/thin/box.cuh lib/conv/thin/design.h lib/conv/thin/filter_grad.cu \
	lib/conv/thin/fma.cuh lib/conv/thin/mma.cuh lib/conv/thin/nest.cuh lib/conv/thin/ptx.cuh \
	lib/conv/thin/slide.cu lib/conv/thin/split.cuh lib/conv/thin/tiles.cuh \
	lib/conv/thin/point.cuh lib/conv/thin/weights.cuh lib/conv/thin/worker.cuh

examples += doc/examples/photo_blur.c

test_programs += tests/conv_thin
tests_conv_thin_SOURCES = tests/conv_thin.c
tests_conv_thin_LDADD = $(internal_test_libs)
