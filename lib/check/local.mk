library_sources += lib/check/binary.c lib/check/check.c lib/check/check.h lib/check/child.c \
	lib/check/child.h lib/check/environment.c lib/check/families.c lib/check/gpu.c \
	lib/check/link_root.c lib/check/probe.h lib/check/probe_main.c lib/check/probe_run.c \
	lib/check/report.c lib/check/results.c lib/check/toolkit.c lib/check/toolkit.h \
	lib/check/tools.c lib/check/verify.c

kernel_files += lib/check/empty.cu
