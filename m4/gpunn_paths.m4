dnl GPUNN_INSTALL_PATHS: puts the install folders in config.h, and decides who gets a run path.
dnl
dnl A library in the system's own folder needs none. Anywhere else, the tools and the programs built
dnl with our flags get one. That includes /usr/local, which the loader sees only after ldconfig.
dnl Call this before LT_INIT.
AC_DEFUN([GPUNN_INSTALL_PATHS], [
GPUNN_INSTALL_PATH([PREFIX], [$prefix])
GPUNN_INSTALL_PATH([INCLUDEDIR], [$includedir])
GPUNN_INSTALL_PATH([LIBDIR], [$libdir])
GPUNN_INSTALL_PATH([SYSCONFDIR], [$sysconfdir])
GPUNN_INSTALL_PATH([SITE_CACHE], [$localstatedir/cache/gpunn])

lt_cv_sys_lib_dlsearch_path_spec='/lib /usr/lib'
gpunn_libdir_in_usr=${GN_LIBDIR#/usr}
AS_CASE([$gpunn_libdir_in_usr],
  [/lib | /lib32 | /lib64 | /libx32 | /lib/*-linux-gnu* | /lib/*-linux-musl*],
  [AS_VAR_APPEND([lt_cv_sys_lib_dlsearch_path_spec], [" $GN_LIBDIR"])
   gpunn_libs=-lgpunn],
  [AC_SUBST([PC_RPATH], [' -Wl,-rpath,${libdir}'])
   gpunn_libs="-L$GN_LIBDIR -Wl,-rpath,$GN_LIBDIR -lgpunn"])
AS_CASE([$GN_INCLUDEDIR], [/usr/include], [gpunn_cflags=], [gpunn_cflags=-I$GN_INCLUDEDIR])
AC_DEFINE_UNQUOTED([GN_PC_CFLAGS], ["$gpunn_cflags"], [What pkg-config --cflags gpunn prints.])
AC_DEFINE_UNQUOTED([GN_PC_LIBS], ["$gpunn_libs"], [What pkg-config --libs gpunn prints.])
])

dnl GPUNN_INSTALL_PATH(NAME, FOLDER): GN_NAME is FOLDER with no variable left in it.
AC_DEFUN([GPUNN_INSTALL_PATH], [
AX_RECURSIVE_EVAL([$2], [GN_$1])
AC_SUBST([GN_$1])
AC_DEFINE_UNQUOTED([GN_$1], ["$GN_$1"], [An install folder.])
])
