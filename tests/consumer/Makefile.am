noinst_PROGRAMS = product
product_CFLAGS = $(GPUNN_CFLAGS)
product_LDADD = $(GPUNN_LIBS)
