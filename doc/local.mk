# The manual. `make installcheck` builds and runs each example.
examples = doc/examples/conv.c doc/examples/conv_train.c doc/examples/fft.c doc/examples/gemm.c

examplesdir = $(docdir)/examples
dist_examples_DATA = $(examples)

dist_doc_DATA = doc/accuracy.md doc/api.md doc/architecture.md doc/check.md doc/conv.md doc/fft.md \
	doc/gemm-error.svg doc/gemm-speed.svg doc/gemm.md doc/gpunn-bench.md doc/gpunn-config.md \
	doc/packaging.md doc/performance.md doc/shipping.md doc/troubleshooting.md
