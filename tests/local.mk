# A test program is added to test_programs and links $(test_libs), or $(internal_test_libs) to
# reach inside the library. Each prints a line of counts, and tests/count adds those up.
test_libs = libharness.la libverify.la libgpunn.la $(CHECK_LIBS)
internal_test_libs = libharness.la libverify.la libinternal.la $(CHECK_LIBS)

if HAVE_CHECK
noinst_LTLIBRARIES += libharness.la
libharness_la_SOURCES = tests/harness.c tests/harness.h
TESTS = $(test_programs) $(test_scripts)
if INSTALLED_TESTS
installed_testsdir = $(pkglibexecdir)/tests
installed_tests_PROGRAMS = $(test_programs)
else
check_PROGRAMS = $(test_programs)
endif
else
check-local:
	@echo 'The tests need Check (Debian: check; Fedora: check-devel). Install it and configure again.' >&2; false
endif

EXTRA_DIST += $(test_scripts)
