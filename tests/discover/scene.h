/* A scene is a script that builds a root folder, checks it with --sysroot and judges the report.
 *
 * Statements end with ";", and ^ stands for a space inside a word. These build:
 *     system NAME [aarch64]        a distribution, with its C library, zlib, BLAS, LAPACK and FFTW
 *     cuda DIR 12.4 [bare|split]   a toolkit's libraries; bare has only sonames, as a wheel does,
 *                                  and split gives each its own DIR/COMPONENT/lib too
 *     cudnn DIR 9.3.0 CUDA [bare]  cuDNN with its parts, built for that CUDA major
 *     headers DIR 12.4             the toolkit's headers
 *     cudnn-headers DIR 9.3.0 [_v9]
 *     driver DIR 550.54.14         the driver library
 *     card PCI-ID [NAME]           a card on the bus
 *     module 550.54.14             a loaded kernel module, with its device nodes
 *     elf PATH TRAIT...            see elf.h
 *     file PATH [TEXT]; link PATH TARGET; remove PATTERN; cut PATH; move PATTERN DIR
 *     env NAME=VALUE; for PATH; pid N; require LIST
 * These judge, against a check of the scene as it is by then:
 *     healthy                      no error and no warning
 *     ok                           no error
 *     uses NAME PATH-PREFIX [VERSION]
 *     lacks NAME
 *     error CODE WORD...           the first finding, with those words in its message or its fix
 *     warning|note CODE WORD...    any finding of that severity
 *     cflags|libs LIBRARY WORD...; exports WORD... */
#ifndef TESTS_DISCOVER_SCENE_H
#define TESTS_DISCOVER_SCENE_H

typedef struct scene {
    const char *name, *script;
} scene;

void scene_play(const scene *play);

#endif
