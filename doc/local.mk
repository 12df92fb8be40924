# The manual. `make installcheck` builds and runs each example.
examples =

examplesdir = $(docdir)/examples
dist_examples_DATA = $(examples)

dist_doc_DATA = doc/packaging.md doc/shipping.md

examples += doc/examples/fft.c
dist_doc_DATA += doc/fft.md doc/gpunn-bench.md
dist_doc_DATA += doc/check.md doc/gpunn-config.md doc/troubleshooting.md

examples += doc/examples/conv.c doc/examples/conv_train.c
dist_doc_DATA += doc/conv.md

examples += doc/examples/gemm.c
dist_doc_DATA += doc/accuracy.md doc/api.md doc/architecture.md doc/gemm.md doc/performance.md
