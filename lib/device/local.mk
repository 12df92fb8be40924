library_sources += lib/device/compile.c lib/device/compile.h lib/device/device.c \
	lib/device/device.h lib/device/embedded.h lib/device/event.c lib/device/kernel.c \
	lib/device/kernel.h lib/device/kernel_cache.c lib/device/kernel_cache.h lib/device/memory.c \
	lib/device/stream.c lib/device/workspace.c \
	lib/vendor/driver.c lib/vendor/driver.h lib/vendor/nvrtc.c lib/vendor/nvrtc.h \
	lib/vendor/loader.c lib/vendor/loader.h

test_programs += tests/kernels
tests_kernels_SOURCES = tests/kernels.c
tests_kernels_LDADD = $(internal_test_libs)
