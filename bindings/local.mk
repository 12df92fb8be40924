# Calls by name, on which the bindings stand. The bindings have builds of their own, against an
# installed library.
families += dynamic
pkginclude_HEADERS += include/gpunn/dynamic.h
dist_doc_DATA += doc/dynamic.md

library_sources += lib/dynamic/calls.c lib/dynamic/calls.def lib/dynamic/dynamic.c \
	lib/dynamic/dynamic.h lib/dynamic/extras.c lib/dynamic/fields.c lib/dynamic/results.c \
	lib/dynamic/results.h lib/dynamic/results_matrix.c lib/dynamic/results_network.c \
	lib/dynamic/results_signal.c

test_programs += tests/dynamic
tests_dynamic_SOURCES = tests/dynamic.c
tests_dynamic_LDADD = $(test_libs)

dist_doc_DATA += doc/java.md doc/octave.md doc/python.md
lint_flags += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags python3) \
	$(shell mkoctfile -p INCFLAGS 2>/dev/null))

# Each check builds a binding as its guide says, against the library that `make install` put.
binding_checks = check-java check-octave check-python
$(binding_checks): check-%:
	@$(script_environment) PATH='$(bindir)':"$$PATH" PKG_CONFIG_PATH='$(pkgconfigdir)' \
		$(SHELL) $(srcdir)/bindings/$*/tests/$*.sh
.PHONY: $(binding_checks)

binding_files = common.sh \
	java/.clang-format java/Makefile java/checkstyle.xml java/*/*.java java/src/gpunn/*.java \
	octave/miss_hit.cfg octave/*.m octave/*/*.m octave/src/*.[ch] octave/tests/*.tst \
	python/MANIFEST.in python/pyproject.toml python/*.py python/*/*.py python/src/*.[ch] \
	python/src/gpunn/*.py python/src/gpunn/*.pyi python/src/gpunn/py.typed */tests/*.sh
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(binding_files:%=$(srcdir)/bindings/%)))
EXTRA_DIST += ruff.toml
