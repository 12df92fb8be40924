pkginclude_HEADERS += include/gpunn/layers.h
families += layers
dist_doc_DATA += doc/clusters.md doc/from-cudnn.md doc/layers.md
examples += doc/examples/train.c

# What the other families use too: activations, and the copy behind their epilogues.
library_sources += lib/layers/layers.h lib/layers/activation.c lib/layers/activation.h
kernel_files += lib/kernel/activation.cuh lib/kernel/activation.h lib/kernel/activation_math.h
library_sources += lib/layers/copy.c lib/layers/map.c lib/layers/map.h lib/layers/map_cpu.c \
	lib/layers/map_cpu_math.h lib/layers/map_kernel.c lib/layers/map_layout.h \
	lib/layers/map_memcpy.c lib/layers/via_host.c lib/layers/via_host.h
kernel_files += lib/layers/map_kernel.cu lib/layers/map_kernel.h

# The layers.
library_sources += lib/layers/arithmetic.c lib/layers/lrn.c lib/layers/norm.c lib/layers/norm.h \
	lib/layers/norm_steps.c lib/layers/pool.c lib/layers/softmax.c lib/layers/upsample.c
kernel_files += lib/layers/lrn_kernel.cu lib/layers/lrn_kernel.h

# Their steps.
library_sources += lib/layers/program.c lib/layers/program.h lib/layers/runs.c lib/layers/runs.h \
	lib/layers/sweep/cpu.c lib/layers/sweep/cpu.h lib/layers/sweep/cpu_run.c \
	lib/layers/sweep/design.c lib/layers/sweep/design.h \
	lib/layers/sweep/gpu.c lib/layers/sweep/sweep.c lib/layers/sweep/sweep.h \
	lib/layers/window/cpu.c lib/layers/window/gpu.c lib/layers/window/host_math.h \
	lib/layers/window/window.c lib/layers/window/window.h
kernel_files += lib/layers/lanes.cuh lib/layers/sweep/chunk.cuh lib/layers/sweep/kernel.cu \
	lib/layers/sweep/kernel.h lib/layers/sweep/math.h lib/layers/sweep/terms.h \
	lib/layers/window/axis.h lib/layers/window/kernel.cu lib/layers/window/kernel.h \
	lib/layers/window/math.h

test_programs += tests/copy
tests_copy_SOURCES = tests/copy.c tests/scramble.h
tests_copy_LDADD = $(internal_test_libs)

verify_sources += verify/layer.c verify/layer.h verify/layer_norm.c verify/layer_reference.c \
	verify/layer_reference.h verify/layer_window.c
bench_sources += bin/bench/layers.c

test_programs += tests/layers tests/layers_calls tests/layers_grad
tests_layers_grad_SOURCES = tests/layers_grad.c tests/layers_cases.h tests/scramble.h
tests_layers_grad_LDADD = $(test_libs)
tests_layers_calls_SOURCES = tests/layers_calls.c
tests_layers_calls_LDADD = $(test_libs)
tests_layers_SOURCES = tests/layers.c tests/layers_cases.h tests/scramble.h
tests_layers_LDADD = $(internal_test_libs)
test_scripts += tests/train.sh tests/outside/onnx.sh
EXTRA_DIST += tests/outside/onnx_operators.py

EXTRA_DIST += bench/layers.cases bench/layers.py bench/layers_train.py
