# What other build systems use to find gpunn.
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = packaging/gpunn.m4
cmakedir = $(libdir)/cmake/gpunn
cmake_DATA = packaging/gpunnConfig.cmake packaging/gpunnConfigVersion.cmake
