bin_PROGRAMS += gpunn-config
gpunn_config_SOURCES = bin/config/main.c bin/config/print.c bin/config/print.h
gpunn_config_LDADD = libgpunn.la

# The library finds the probe below its own folder, so both can be moved. 0 is the soname's number.
probedir = $(pkglibdir)
probe_PROGRAMS = bin/config/probe-0
bin_config_probe_0_SOURCES = bin/config/probe.c

dist_cudnn7_DATA = include/cudnn7/cudnn.h include/cudnn7/linked_cudnn.h

# Stand-ins for an install that has only cudnn_v9.h and its kin: each includes the suffixed name.
suffixeddir = $(pkgincludedir)/suffixed
suffixed_names = cudnn $(addprefix cudnn_,version backend graph ops cnn adv ops_infer ops_train \
	cnn_infer cnn_train adv_infer adv_train)
suffixed_DATA = $(suffixed_names:%=include/suffixed/%.h)
include/suffixed/%.h: include/suffixed.h.in
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's/@NAME@/$*/' $< >$@

CLEANFILES += $(suffixed_DATA)
EXTRA_DIST += include/suffixed.h.in
