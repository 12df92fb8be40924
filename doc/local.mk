# The manual. Each family adds its own pages and examples. `make installcheck` runs the examples.
examplesdir = $(docdir)/examples
dist_examples_DATA = $(examples)

dist_doc_DATA += doc/accuracy.md doc/api.md doc/architecture.md doc/check.md doc/gpunn-bench.md \
	doc/gpunn-config.md doc/packaging.md doc/performance.md doc/shipping.md doc/troubleshooting.md
