dnl GPUNN_REQUIRE_COMPILER: stops unless CC is GCC 16 or Clang 22, or later.
AC_DEFUN([GPUNN_REQUIRE_COMPILER], [
AC_CACHE_CHECK([whether $CC is GCC 16 or Clang 22, or later], [gpunn_cv_compiler],
  [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
]])], [gpunn_cv_compiler=yes], [gpunn_cv_compiler=no])])
AS_IF([test "$gpunn_cv_compiler" = no],
  [AC_MSG_ERROR([gpunn is written in C23 and needs GCC 16 or Clang 22. Name one, as in CC=gcc-16])])
])
