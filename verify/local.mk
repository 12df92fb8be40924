# References and error limits, shared by the tests and gpunn-bench. They use the public API only.
noinst_LTLIBRARIES += libverify.la
libverify_la_SOURCES = $(verify_sources)
