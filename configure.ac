AC_PREREQ([2.71])
AC_INIT([libgpunn], [0.1.0], [], [gpunn])
AC_SUBST([RELEASE_DATE], [2027-01-02])
AC_CONFIG_SRCDIR([include/gpunn.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects -Wall -Wno-portability tar-ustar dist-xz no-dist-gzip])
AM_SILENT_RULES([yes])

m4_pattern_forbid([^AX_], [an AX_ macro is missing: install autoconf-archive])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
GPUNN_REQUIRE_COMPILER
AC_SYS_LARGEFILE
AC_PROG_AWK
AC_PROG_LN_S
AC_CHECK_TOOLS([CXX], [g++ c++ clang++])
AC_ARG_VAR([CXX], [C++ compiler, for the tests of the headers])
AM_PROG_AR
GPUNN_INSTALL_PATHS
LT_INIT([disable-static])
PKG_INSTALLDIR

AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([exp], [m])
dnl The last of the vector functions in lib/core/vector.h to arrive: glibc 2.35, on x86-64.
AC_CHECK_LIB([mvec], [_ZGVdN4v_erfc])
PKG_CHECK_MODULES([DEPS], [libelf jansson libxxhash >= 0.8])
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([installed-tests],
  [AS_HELP_STRING([--enable-installed-tests], [install the test programs in LIBEXECDIR/gpunn/tests])])
AS_IF([test "$enable_installed_tests" = yes && test "$have_check" = no],
  [AC_MSG_ERROR([--enable-installed-tests needs Check (Debian: check; Fedora: check-devel)])])
AM_CONDITIONAL([INSTALLED_TESTS], [test "$enable_installed_tests" = yes])

dnl A release holds the manual pages ready made; a clone needs lowdown for them.
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AS_IF([test -z "$LOWDOWN" && test ! -f "$srcdir/doc/man/gpunn.7"],
  [AC_MSG_WARN([lowdown is not installed, so there will be no manual pages])])
AM_CONDITIONAL([HAVE_LOWDOWN], [test -n "$LOWDOWN"])
AM_CONDITIONAL([MANUAL_PAGES], [test -n "$LOWDOWN" || test -f "$srcdir/doc/man/gpunn.7"])

AC_CHECK_SIZEOF([void *])
AC_SUBST([POINTER_SIZE], [$ac_cv_sizeof_void_p])

GPUNN_FIND_NVIDIA

AC_CONFIG_FILES([Makefile gpunn.pc gpunn.spec packaging/gpunnConfig.cmake
  packaging/gpunnConfigVersion.cmake])
AC_OUTPUT

GPUNN_SUMMARY
