families += fft
pkginclude_HEADERS += include/gpunn/fft.h
dist_doc_DATA += doc/fft.md
examples += doc/examples/fft.c
bench_sources += bin/bench/fft.c

library_sources += lib/fft/chunks.c lib/fft/cufft.c lib/fft/engine.h lib/fft/fft.c lib/fft/fft.h \
	lib/fft/fftw.c lib/fft/hermitian_kernel.c lib/fft/layout.c lib/fft/passes.c \
	lib/vendor/cufft.c lib/vendor/cufft.h lib/vendor/fftw.c lib/vendor/fftw.h
library_sources += lib/fft/dct.c lib/fft/dct.h lib/fft/fftconv.c lib/fft/fftconv.h \
	lib/fft/history.c lib/fft/history.h lib/fft/rules.c lib/fft/segments.c lib/fft/sequence.c \
	lib/fft/sequence.h lib/fft/stft.c lib/fft/stft.h
kernel_files += lib/fft/frames.h lib/fft/hermitian_kernel.cu lib/fft/hermitian_kernel.h
verify_sources += verify/dft.c verify/dft.h verify/fft.c verify/fft.h

test_programs += tests/fft tests/fft_large tests/fft_planning
tests_fft_SOURCES = tests/fft.c tests/fft_cases.h tests/scramble.h
tests_fft_LDADD = $(test_libs)
tests_fft_large_SOURCES = tests/fft_large.c
tests_fft_large_LDADD = $(test_libs)
tests_fft_planning_SOURCES = tests/fft_planning.c tests/fft_cases.h
tests_fft_planning_LDADD = $(test_libs)
