# The manual. `make installcheck` builds and runs each example.
examples =

examplesdir = $(docdir)/examples
dist_examples_DATA = $(examples)
