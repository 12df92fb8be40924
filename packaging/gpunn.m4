# gpunn.m4: finds libgpunn. It needs pkg-config's pkg.m4. SPDX-License-Identifier: MIT
# serial 1

# GPUNN_CHECK([MINIMUM-VERSION], [ACTION-IF-FOUND], [ACTION-IF-NOT-FOUND])
#
# Sets GPUNN_CFLAGS and GPUNN_LIBS, defines HAVE_GPUNN, and adds the options --with-gpunn[=PREFIX]
# and --without-gpunn. If gpunn is missing, configure stops, unless there is an ACTION-IF-NOT-FOUND
# and the user did not say --with-gpunn.
AC_DEFUN([GPUNN_CHECK], [
AC_REQUIRE([PKG_PROG_PKG_CONFIG])
AC_ARG_WITH([gpunn], [AS_HELP_STRING([--with-gpunn=PREFIX], [use the libgpunn under PREFIX])])

gpunn_saved_pkg_config=$PKG_CONFIG
gpunn_found=no
gpunn_problem=
AS_CASE([$with_gpunn],
  [no], [gpunn_problem='it was turned off by --without-gpunn'],
  ['' | yes], [],
  [gpunn_problem="there is no gpunn.pc under $with_gpunn"
   gpunn_triplet=`${CC-cc} -print-multiarch 2>/dev/null`
   for gpunn_folder in "lib/$gpunn_triplet" lib64 lib; do
     gpunn_folder=$with_gpunn/$gpunn_folder/pkgconfig
     if test -f "$gpunn_folder/gpunn.pc"; then
       PKG_CONFIG="env PKG_CONFIG_PATH=$gpunn_folder $PKG_CONFIG"
       gpunn_problem=
       break
     fi
   done])
AS_IF([test -z "$gpunn_problem"],
  [PKG_CHECK_MODULES([GPUNN], [gpunn >= m4_default([$1], [0.1])], [gpunn_found=yes],
    [gpunn_problem=${GPUNN_PKG_ERRORS:-pkg-config is not installed}])])
PKG_CONFIG=$gpunn_saved_pkg_config

AS_IF([test "$gpunn_found" = yes],
  [AC_DEFINE([HAVE_GPUNN], [1], [Define to 1 if libgpunn is installed.])
   $2],
  [m4_ifblank([$3], [true], [test "${with_gpunn:-no}" != no])],
  [AC_MSG_ERROR([libgpunn is needed (Debian: libgpunn-dev; Fedora: libgpunn-devel; elsewhere:
--with-gpunn=PREFIX): $gpunn_problem])],
  [$3])
])
