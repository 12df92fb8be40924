library_sources += lib/conv/depthwise/methods.h
