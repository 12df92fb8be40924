pkginclude_HEADERS += include/gpunn/layers.h

library_sources += lib/layers/layers.h lib/layers/activation.c lib/layers/activation.h
kernel_files += lib/kernel/activation.cuh lib/kernel/activation.h lib/kernel/activation_math.h
library_sources += lib/layers/copy.c lib/layers/map.c lib/layers/map.h lib/layers/map_cpu.c \
	lib/layers/map_cpu_math.h lib/layers/map_host.c lib/layers/map_kernel.c \
	lib/layers/map_layout.h lib/layers/map_memcpy.c
kernel_files += lib/layers/map_kernel.cu lib/layers/map_kernel.h

test_programs += tests/copy
tests_copy_SOURCES = tests/copy.c tests/scramble.h
tests_copy_LDADD = $(internal_test_libs)
