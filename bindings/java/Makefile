# Builds build/gpunn.jar with a JDK and JNA. It needs no C compiler and no libgpunn.
prefix = /usr/local
JNA = /usr/share/java/jna.jar
JAVAC = javac --release 8 -encoding UTF-8 -Xlint:all,-options,-path $(WERROR)
build = build

header = ../../include/gpunn/status.h
version = $(shell sed -n 's/^\#define GPUNN_VERSION_[A-Z]* //p' $(header) | paste -sd.)

$(build)/gpunn.jar: $(wildcard src/gpunn/*.java) $(header) Makefile
	rm -rf $(build)/classes
	$(JAVAC) -Xdoclint:all,-missing -cp $(JNA) -d $(build)/classes src/gpunn/*.java
	echo $(version) >$(build)/classes/gpunn/version
	printf '%s\n' 'Automatic-Module-Name: gpunn' 'Class-Path: $(JNA) jna.jar' \
		'Implementation-Version: $(version)' >$(build)/manifest
	jar cfm $@ $(build)/manifest -C $(build)/classes .

# The tests and the measurement of overhead, in build/programs.
programs: $(build)/gpunn.jar
	$(JAVAC) -cp $< -d $(build)/programs tests/*.java bench/*.java

install: $(build)/gpunn.jar
	install -D -m 644 $< '$(DESTDIR)$(prefix)/share/java/gpunn-$(version).jar'
	ln -sf gpunn-$(version).jar '$(DESTDIR)$(prefix)/share/java/gpunn.jar'

clean:
	rm -rf $(build)

.PHONY: clean install programs
