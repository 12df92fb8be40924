families += fft
pkginclude_HEADERS += include/gpunn/fft.h
dist_doc_DATA += doc/fft.md doc/signal.md
EXTRA_DIST += bench/plot-fft
examples += doc/examples/fft.c doc/examples/spectrogram.c
bench_sources += bin/bench/fft.c

# The public calls and their rules.
library_sources += lib/fft/choice.c lib/fft/dct.c lib/fft/dct.h lib/fft/fft.c lib/fft/fft.h \
	lib/fft/fftconv.c lib/fft/fftconv.h lib/fft/history.c lib/fft/history.h lib/fft/layout.c \
	lib/fft/methods.h lib/fft/rules.c lib/fft/segments.c lib/fft/stft.c lib/fft/stft.h \
	lib/fft/tables.c lib/fft/tables.h
kernel_files += lib/fft/frames.h

# cuFFT and FFTW.
library_sources += lib/fft/chunks.c lib/fft/cufft.c lib/fft/engine.h lib/fft/fftw.c \
	lib/fft/hermitian_kernel.c lib/fft/passes.c lib/vendor/cufft.c lib/vendor/cufft.h \
	lib/vendor/fftw.c lib/vendor/fftw.h
kernel_files += lib/fft/hermitian_kernel.cu lib/fft/hermitian_kernel.h

# Methods made of other operations.
library_sources += lib/fft/by_axes.c lib/fft/compose.c lib/fft/compose_fftconv.c \
	lib/fft/sequence.c lib/fft/sequence.h lib/fft/stage.c lib/fft/stage.h lib/fft/two_pass.c
kernel_files += lib/fft/stage_kernel.cu lib/fft/stage_kernel.h lib/fft/stage_math.h

# The on-chip transform.
library_sources += lib/fft/chip/chip.h lib/fft/chip/cost.c lib/fft/chip/design.c \
	lib/fft/chip/launch.c lib/fft/chip/methods.c lib/fft/chip/places.c lib/fft/chip/tables.c lib/fft/chip/tile.c
kernel_files += lib/fft/chip/butterfly.cuh lib/fft/chip/dct.cu lib/fft/chip/engine.cuh \
	lib/fft/chip/fft.cu lib/fft/chip/fftconv.cu lib/fft/chip/gather.cuh lib/fft/chip/istft.cu lib/fft/chip/pass.cuh \
	lib/fft/chip/real_butterfly.cuh lib/fft/chip/rows.cu lib/fft/chip/shape.h lib/fft/chip/sides.cuh lib/fft/chip/stft.cu

verify_sources += verify/dft.c verify/dft.h verify/fft.c verify/fft.h verify/fft_conv.c \
	verify/fft_dct.c verify/fft_fused.h verify/fft_lines.c verify/fft_lines.h verify/fft_stft.c

test_programs += tests/fft tests/fft_accuracy tests/fft_chip tests/fft_fused tests/fft_large \
	tests/fft_planning tests/fft_streams
tests_fft_SOURCES = tests/fft.c tests/fft_cases.h tests/scramble.h
tests_fft_LDADD = $(test_libs)
tests_fft_accuracy_SOURCES = tests/fft_accuracy.c tests/fft_cases.h
tests_fft_accuracy_LDADD = $(test_libs)
tests_fft_chip_SOURCES = tests/fft_chip.c tests/fft_cases.h tests/variants.h
tests_fft_chip_LDADD = $(internal_test_libs)
tests_fft_fused_SOURCES = tests/fft_fused.c tests/fft_cases.h tests/scramble.h
tests_fft_fused_LDADD = $(test_libs)
tests_fft_large_SOURCES = tests/fft_large.c
tests_fft_large_LDADD = $(test_libs)
tests_fft_planning_SOURCES = tests/fft_planning.c tests/fft_cases.h
tests_fft_planning_LDADD = $(test_libs)
tests_fft_streams_SOURCES = tests/fft_streams.c tests/fft_cases.h
tests_fft_streams_LDADD = $(test_libs)
