scene_sources = tests/discover/common.h tests/discover/elf.c tests/discover/elf.h \
	tests/discover/scene.c tests/discover/scene.h tests/discover/tree.c tests/discover/tree.h

test_programs += tests/layouts tests/faults tests/probe
tests_layouts_SOURCES = tests/discover/layouts.c $(scene_sources)
tests_layouts_LDADD = $(test_libs) $(DEPS_LIBS)
tests_faults_SOURCES = tests/discover/faults.c $(scene_sources)
tests_faults_LDADD = $(test_libs) $(DEPS_LIBS)
tests_probe_SOURCES = tests/discover/probe.c
tests_probe_LDADD = $(test_libs)
EXTRA_tests_probe_DEPENDENCIES = tests/fake-driver.so tests/idle$(EXEEXT) bin/config/probe-0$(EXEEXT)

# Not named libcuda.so.1, so that no other program can take it for the driver.
tests/fake-driver.so: tests/discover/fake_driver.c lib/vendor/driver.h
	$(AM_V_CCLD)$(MKDIR_P) tests && $(CC) $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) \
		-fvisibility=default -fPIC -shared -Wl,-soname,libcuda.so.1 $(LDFLAGS) -o $@ $<

if INSTALLED_TESTS
fake_driverdir = $(pkglibexecdir)/tests
fake_driver_DATA = tests/fake-driver.so
fake_driver_PROGRAMS = tests/idle
endif

EXTRA_PROGRAMS += tests/idle
tests_idle_SOURCES = tests/discover/idle.c

CLEANFILES += tests/fake-driver.so tests/idle$(EXEEXT)
EXTRA_DIST += tests/discover/fake_driver.c

test_scripts += tests/config.sh tests/declarations.sh tests/find.sh tests/loader.sh tests/pytorch.sh
EXTRA_DIST += tests/discover/pytorch.py tests/discover/stacks.sh

check_DATA = tests/load$(EXEEXT)
EXTRA_PROGRAMS += tests/load tests/search-time
tests_load_SOURCES = tests/discover/load.c
tests_load_LDADD = libinternal.la
tests_search_time_SOURCES = tests/discover/search_time.c
tests_search_time_LDADD = libinternal.la
CLEANFILES += tests/load$(EXEEXT) tests/search-time$(EXEEXT)

bench-search: tests/search-time$(EXEEXT)
	@tests/search-time$(EXEEXT)

check-stacks: all tests/load$(EXEEXT) tests/kernels$(EXEEXT)
	$(script_environment) $(SHELL) $(srcdir)/tests/discover/stacks.sh

.PHONY: bench-search check-stacks
