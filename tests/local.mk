# A test program is added to test_programs and links $(test_libs), or $(internal_test_libs) to
# reach inside the library. Each prints a line of counts, and tests/count adds those up.
test_libs = libharness.la libverify.la libgpunn.la $(CHECK_LIBS)
internal_test_libs = libharness.la libverify.la libinternal.la $(CHECK_LIBS)

test_scripts += tests/cudnn7.sh tests/linkage.sh tests/manual.sh
script_environment = srcdir='$(srcdir)' builddir=. CC='$(CC)' CXX='$(CXX)' NM='$(NM)'
AM_TESTS_ENVIRONMENT = export $(script_environment);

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

# The log's last line gives the verdict, since a pipe loses the script's status.
installcheck-local:
	@$(MKDIR_P) tests
	@$(script_environment) PATH='$(bindir)':"$$PATH" PKG_CONFIG_PATH='$(pkgconfigdir)' \
		CMAKE_PREFIX_PATH='$(cmakedir)' ACLOCAL_PATH='$(aclocaldir)' \
		$(SHELL) $(srcdir)/tests/installed.sh 2>&1 | tee tests/installed.log
	@$(srcdir)/tests/count tests/installed.log >/dev/null

CLEANFILES += tests/installed.log
EXTRA_DIST += $(test_scripts) tests/count tests/harness.sh tests/installed.sh \
	tests/cudnn7/choice.c tests/cudnn7/cudnn.h tests/consumer/CMakeLists.txt \
	tests/consumer/Makefile.am tests/consumer/configure.ac tests/consumer/cudnn7.c \
	tests/consumer/product.c
