dnl GPUNN_FIND_NVIDIA: finds CUDA and cuDNN, and records them in config.h and for gpunn.pc.
dnl
dnl Building needs neither. What is recorded is only a place for the search at run time to try.
dnl Nothing is run, so cross builds work. Call this after LT_INIT.
AC_DEFUN([GPUNN_FIND_NVIDIA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=PATH@:>@],
  [insist on CUDA, at a root, an include or library folder, or a file; --without-cuda turns it off])])
AC_ARG_WITH([cudnn], [AS_HELP_STRING([--with-cudnn@<:@=PATH@:>@],
  [insist on cuDNN, in the same way; --without-cudnn turns it off])])
AC_ARG_ENABLE([recorded-paths], [AS_HELP_STRING([--disable-recorded-paths],
  [keep the places of CUDA and cuDNN out of the installed files, as a package should])])

AS_IF([test "$with_cuda" = no], [
  AS_CASE([$with_cudnn], ['' | no], [with_cudnn=no],
    [AC_MSG_ERROR([--with-cudnn needs CUDA, which --without-cuda turns off])])])

gpunn_multiarch=`$CC $CFLAGS -print-multiarch 2>/dev/null`
test -n "$gpunn_multiarch" || gpunn_multiarch=$host_cpu-linux-gnu
AC_DEFINE_UNQUOTED([GN_MULTIARCH], ["$gpunn_multiarch"], [The multiarch triplet.])
AS_CASE([$host_cpu],
  [aarch64], [gpunn_targets='sbsa-linux aarch64-linux'
    AS_IF([test -f "$lt_sysroot/etc/nv_tegra_release"], [gpunn_targets='aarch64-linux sbsa-linux'])],
  [powerpc64le], [gpunn_targets=ppc64le-linux],
  [gpunn_targets=$host_cpu-linux])

dnl A library must be for the same processor as what the compiler makes.
gpunn_save_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -fno-lto"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [])], [cp conftest.$ac_objext confobject.o])
CFLAGS=$gpunn_save_CFLAGS
GPUNN_FIND_ONE([cuda], [CUDA], [CUDA])
GPUNN_FIND_ONE([cudnn], [CUDNN], [cuDNN])
rm -f confobject.o
])

dnl GPUNN_FIND_ONE(name, NAME, Title)
AC_DEFUN([GPUNN_FIND_ONE], [
AC_MSG_CHECKING([for $3])
gpunn_found=
AS_CASE([$with_$1], [yes | no], [gpunn_hint=], [gpunn_hint=$with_$1])
AS_IF([test "$with_$1" != no], [
  gpunn_found=`MULTIARCH=$gpunn_multiarch TARGETS=$gpunn_targets OBJECT=confobject.o \
    SYSROOT=$lt_sysroot CUDA_LIBDIR=$gpunn_cuda_libdir CUDA_MAJOR=${gpunn_cuda_version%%.*} \
    CPPFLAGS=$CPPFLAGS LDFLAGS=$LDFLAGS \
    $SHELL "$srcdir/build-aux/find-nvidia" "$srcdir/lib/discover/layouts.def" $1 "$gpunn_hint"`
  AS_ECHO(["$gpunn_found"]) >&AS_MESSAGE_LOG_FD])
m4_foreach_w([key], [libdir includedir version],
  [gpunn_$1_[]key=`AS_ECHO(["$gpunn_found"]) | sed -n 's/^key=//p'`
])
AS_IF([test "$with_$1" = no], [gpunn_$1_summary='turned off, at run time too'],
  [test -z "$gpunn_$1_libdir"], [gpunn_$1_summary='not found; it will be looked for at run time'],
  [gpunn_$1_summary=${gpunn_$1_version:-found}])
AC_MSG_RESULT([$gpunn_$1_summary])
AS_IF([test -n "$with_$1" && test "$with_$1" != no && test -z "$gpunn_$1_libdir"], [
  gpunn_tried=`AS_ECHO(["$gpunn_found"]) | sed -n 's/^tried=/    /p'`
  rm -f confobject.o
  AC_MSG_ERROR([--with-$1=$with_$1 was given, but there is no $3 library for $host_cpu in:
$gpunn_tried
Name its root, include folder or library folder, or leave the option out.])])

AS_IF([test "$enable_recorded_paths" = no], [$1_libdir= $1_includedir=],
  [$1_libdir=${gpunn_$1_libdir@%:@"$lt_sysroot"} $1_includedir=${gpunn_$1_includedir@%:@"$lt_sysroot"}])
AC_SUBST([$1_libdir])
AC_SUBST([$1_includedir])
GPUNN_DEFINE_PATH([GN_$2_LIBDIR], [$$1_libdir])
GPUNN_DEFINE_PATH([GN_$2_INCLUDEDIR], [$$1_includedir])
AS_IF([test "$with_$1" = no], [gpunn_off=1], [gpunn_off=0])
AC_DEFINE_UNQUOTED([GN_WITHOUT_$2], [$gpunn_off], [1 if $3 is turned off.])
])

dnl GPUNN_DEFINE_PATH(MACRO, PATH)
AC_DEFUN([GPUNN_DEFINE_PATH], [
gpunn_escaped=$(AS_ECHO(["$2"]) | sed 's/@<:@\\"@:>@/\\&/g')
AC_DEFINE_UNQUOTED([$1], ["$gpunn_escaped"], [A folder that configure found, or "".])
])

dnl GPUNN_SUMMARY: the last words of configure.
AC_DEFUN([GPUNN_SUMMARY], [
AS_IF([test "$enable_recorded_paths" = no], [gpunn_recorded=no], [gpunn_recorded=yes])
cat <<_GPUNN_EOF >&AS_MESSAGE_FD

$PACKAGE_NAME $PACKAGE_VERSION
  prefix:          $GN_PREFIX
  compiler:        $CC $CFLAGS
  CUDA:            $gpunn_cuda_summary
    headers:       ${gpunn_cuda_includedir:-none}
    libraries:     ${gpunn_cuda_libdir:-none}
  cuDNN:           $gpunn_cudnn_summary
    headers:       ${gpunn_cudnn_includedir:-none}
    libraries:     ${gpunn_cudnn_libdir:-none}
  paths recorded:  $gpunn_recorded
  tests (Check):   $have_check

_GPUNN_EOF
])
