AC_INIT([consumer], [1])
AC_CONFIG_AUX_DIR([.])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_PROG_CC
GPUNN_CHECK([${WANTED:-0.1}])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
