library_sources += lib/conv/thin/methods.h
