/* Pieces of script that many scenes share. */
#ifndef TESTS_DISCOVER_COMMON_H
#define TESTS_DISCOVER_COMMON_H

#include "tests/discover/scene.h"
#include "tests/harness.h"

#define LIB "/usr/lib/x86_64-linux-gnu"
#define ARM "/usr/lib/aarch64-linux-gnu"
#define INCLUDE "/usr/include/x86_64-linux-gnu"
#define WHEELS "/venv/lib/python3.12/site-packages/nvidia"

/* NVIDIA's own layout, under /usr/local/cuda-RELEASE. */
#define TOOLKIT_FOR(target, release)                                                               \
    "cuda /usr/local/cuda-" release "/targets/" target "/lib " release ";"                         \
    "headers /usr/local/cuda-" release "/targets/" target "/include " release ";"                  \
    "link /usr/local/cuda-" release "/lib64 targets/" target "/lib;"                               \
    "link /usr/local/cuda-" release "/include targets/" target "/include;"
#define TOOLKIT(release) TOOLKIT_FOR("x86_64-linux", release)
#define CUDA_LIB "/usr/local/cuda-12.4/targets/x86_64-linux/lib"

#define DRIVER(release) "driver " LIB " " release "; module " release ";"

/* Ubuntu with CUDA 12.4 and cuDNN 9.3 from NVIDIA's packages, without and with an A100. */
#define INSTALL                                                                                    \
    "system ubuntu;" TOOLKIT("12.4") "link /usr/local/cuda cuda-12.4; cudnn " LIB " 9.3.0 12;"
#define MACHINE INSTALL DRIVER("550.54.14") "card 20b0;"

/* Defines a test program that plays each of `scenes`. */
#define PLAY(scenes)                                                                               \
    START_TEST(plays)                                                                              \
    {                                                                                              \
        scene_play(&(scenes)[_i]);                                                                 \
    }                                                                                              \
    END_TEST                                                                                       \
    void test_register(void)                                                                       \
    {                                                                                              \
        test_add(plays, sizeof(scenes) / sizeof *(scenes));                                        \
    }

#endif
