/* Each kind of fault that people report gets its cause and its fix, from the files alone. */
#include "tests/discover/common.h"

#define NO_CUDNN INSTALL "remove " LIB "/libcudnn*;"
#define CUDNN_8 NO_CUDNN "cudnn " LIB " 8.9.7 12;"
#define ON_PATH INSTALL "env LD_LIBRARY_PATH=/usr/local/cuda/lib64;"
#define NVCC                                                                                       \
    "file /usr/local/cuda-12.4/bin/nvcc; elf /usr/bin/gcc-12; link /usr/bin/gcc gcc-12; env "      \
    "PATH=/usr/bin;"
#define WSL                                                                                        \
    "file /dev/dxg; elf /usr/lib/wsl/lib/libcuda.so.1 soname=libcuda.so.1; file "                  \
    "/etc/ld.so.conf.d/wsl.conf /usr/lib/wsl/lib;"
#define HPC "/opt/nvidia/hpc_sdk/Linux_x86_64/24.5"

/* clang-format off */
static const scene scenes[] = {
    /* Installed correctly, but builds look in the wrong place. */
    {"cuDNN 7 in the multiarch folders",
     "system ubuntu; cudnn " LIB " 7.6.5 10; cudnn-headers " INCLUDE " 7.6.5 _v7; ok;"
     "uses cudnn_headers " INCLUDE " 7.6.5; link /usr/include/cudnn.h /etc/alternatives/libcudnn;"
     "link /etc/alternatives/libcudnn " INCLUDE "/cudnn_v7.h; env CUDNN_ROOT=/usr/include; ok;"
     "uses cudnn " LIB " 7.6.5"},
    {"the links that cuDNN 9.10 packages",
     NO_CUDNN "cudnn " LIB " 9.10.2 12; cudnn-headers " INCLUDE " 9.10.2 _v9; link " INCLUDE "/cudnn.h cudnn_v9.h;"
     "link " INCLUDE "/cudnn_version.h cudnn_version_v9.h; healthy; uses cudnn_headers " INCLUDE " 9.10.2"},
    {"the version macros have a header of their own",
     CUDNN_8 "cudnn-headers /usr/include 8.9.7; healthy; uses cudnn_headers /usr/include 8.9.7;"
     "remove /usr/include/cudnn_version.h; warning headers-incomplete cudnn_version.h"},
    {"Ubuntu's own toolkit and its decoy root",
     "system ubuntu; cuda " LIB " 11.8; headers /usr/include 11.8; cudnn " LIB " 8.5.0 11;"
     "elf " LIB "/stubs/libcuda.so soname=libcuda.so.1; file /usr/lib/cuda/lib64/.keep;"
     "link /usr/lib/cuda/include/cuda.h ../../../include/cuda.h; env CUDA_HOME=/usr/lib/cuda;"
     "healthy; uses cublas " LIB "; uses cuda_headers /usr/include 11.8; lacks driver"},
    {"the HPC SDK's math libraries",
     "system fedora; cuda " HPC "/cuda/12.4/lib64 12.4; headers " HPC "/cuda/12.4/include 12.4;"
     "move " HPC "/cuda/12.4/lib64/libcu[bfs]* " HPC "/math_libs/12.4/lib64; cudnn /usr/lib64 9.3.0 12;"
     "move " HPC "/cuda/12.4/include/cu[bfs]* " HPC "/math_libs/12.4/include; env CUDA_HOME=" HPC "/cuda/12.4;"
     "healthy; cflags cublas -I" HPC "/math_libs/12.4/include -I" HPC "/cuda/12.4/include"},
    {"conda's headers under targets",
     "system debian; cuda /env/targets/x86_64-linux/lib 12.9; headers /env/targets/x86_64-linux/include 12.9;"
     "cudnn /env/lib 9.10.2 12; env CUDA_HOME=/env; healthy; cflags cuda -I/env/targets/x86_64-linux/include"},
    {"wheels have no names for the linker",
     NO_CUDNN "cudnn " WHEELS "/cudnn/lib 9.1.0 12 bare; env CUDNN_ROOT=" WHEELS "/cudnn; healthy;"
     "libs cudnn -L" WHEELS "/cudnn/lib -l:libcudnn.so.9"},

    /* A build finds an incomplete or inconsistent set. */
    {"nvcc without cuBLAS's headers",
     INSTALL NVCC "healthy; remove /usr/local/cuda-12.4/targets/*/include/cublas_v2.h; ok;"
     "warning headers-missing cublas_v2.h apt^install^libcublas-dev-12-4"},
    {"headers and runtime from two toolkits",
     "system ubuntu; headers /a/include 12.2; cuda /b 10.2; env CUDA_HOME=/a; env LD_LIBRARY_PATH=/b;"
     "warning header-library-mismatch 12.2 /a/include /b/libcudart.so.10.2;"
     "cuda /a/lib64 12.2; warning header-library-mismatch LD_LIBRARY_PATH libcudart.so.10.2"},
    {"cuDNN's headers lie apart from an older library",
     NO_CUDNN "cudnn " CUDA_LIB " 9.1.0 12; cudnn-headers /usr/include 9.3.0; warning header-library-mismatch 9.3.0 9.1.0;"
     "cudnn " LIB " 9.3.0 12; healthy"},
    {"the default root leads nowhere", INSTALL "link /usr/local/cuda cuda-11.8; ok; warning link-dangling cuda-11.8"},
    {"an old nvcc first on PATH",
     INSTALL NVCC "file /usr/bin/nvcc; headers /usr/include 10.1; env CUDA_HOME=/usr/local/cuda;"
     "warning nvcc-mismatch /usr/bin/nvcc 10.1 /usr/local/cuda-12.4/bin/nvcc"},
    {"a host compiler too new for nvcc",
     INSTALL NVCC "elf /usr/bin/gcc-14; link /usr/bin/gcc gcc-14; ok; warning host-compiler-too-new g++-13"},
    {"a call that cuDNN 8 removed",
     CUDNN_8 "healthy; elf /m.mexa64 needs=libcudnn.so.8 needs=libmex.so imports=mexPrintf "
     "imports=cudnnGetConvolutionForwardAlgorithm; env LD_LIBRARY_PATH=/usr/local/cuda/lib64; for /m.mexa64;"
     "error symbol-missing cudnnGetConvolutionForwardAlgorithm --cflags^cudnn7; note dependency-missing libmex"},

    /* The wrong release is installed. */
    {"a file whose needs are met",
     ON_PATH "elf /j.so needs=libcudnn.so.9 needs=libcusolver.so.11 imports=PyErr_Print; for /j.so; healthy;"
     "uses cudnn " LIB " 9.3.0; uses cublas " CUDA_LIB "; note needs cuDNN^9"},
    {"a program for another CUDA major",
     ON_PATH "elf /p needs=libcublas.so.11; for /p;"
     "error other-release-installed libcublas.so.11 CUDA^11 CUDA^12 " CUDA_LIB " libcublas-11-8"},
    {"a program for another cuDNN major",
     ON_PATH "elf /p needs=libcudnn_ops_infer.so.8; for /p; error other-release-installed cuDNN^8 9.3.0 libcudnn8"},
    {"a library that is installed but off the path",
     INSTALL "elf /p needs=libcufft.so.11; for /p; error library-off-path export^LD_LIBRARY_PATH=" CUDA_LIB},
    {"a library renamed to fake its version",
     "system ubuntu;" TOOLKIT("13.0") "link /usr/local/cuda-13.0/lib64/libcudart.so.12 libcudart.so.13.0.5;"
     "warning soname-mismatch libcudart.so.12 libcudart.so.13; elf /p needs=libcudart.so.12 runpath=/usr/local/cuda-13.0/lib64;"
     "for /p; error soname-mismatch sudo^rm"},
    {"the only cuDNN is renamed",
     NO_CUDNN "elf " LIB "/libcudnn.so.9 soname=libcudnn.so.8; error soname-mismatch libcudnn.so.8; lacks cudnn"},
    {"a soname that changed inside CUDA 11",
     "system ubuntu; cuda " LIB " 11.1; elf /p needs=libcusolver.so.10; for /p;"
     "error other-release-installed libcusolver.so.10 libcusolver-11-0"},
    {"cuDNN older than its headers",
     NO_CUDNN "cudnn " LIB " 9.1.0 12; cudnn-headers /usr/include 9.3.0; warning header-library-mismatch 9.3.0 9.1.0;"
     "cudnn-headers /usr/include 9.1.7; healthy; cudnn-headers /usr/include 9.0.0; healthy"},
    {"cuDNN built for another CUDA major",
     "system ubuntu;" TOOLKIT("11.8") "cudnn " LIB " 8.9.7 12; error cuda-major-mismatch CUDA^12 CUDA^11 cuda-11"},
    {"a faulty release", NO_CUDNN "cudnn " LIB " 9.10.0 12; warning faulty-release"},
    {"a file for a newer glibc, or another processor",
     INSTALL "elf /p needs=libc.so.6 wants=libc.so.6:GLIBC_2.34; for /p; error symbol-version-missing GLIBC_2.34 GLIBC_2.28;"
     "elf /p bits=32 machine=3; error wrong-architecture ELFCLASS32; elf /p machine=183; error wrong-architecture aarch64;"
     "file /p MZ; error file-not-elf Windows"},

    /* Two installs are mixed. */
    {"a module's cuDNN hides the bundled one",
     ON_PATH "cudnn /app/lib 8.9.2 12; cudnn /apps/cudnn/lib64 8.6.0 12; elf /app/m.so needs=libcudnn.so.8 runpath=$ORIGIN/lib;"
     "for /app/m.so; healthy; env LD_LIBRARY_PATH=/apps/cudnn/lib64:/usr/local/cuda/lib64;"
     "error shadowed /apps/cudnn/lib64 /app/lib/libcudnn.so.8.9.2 export^LD_LIBRARY_PATH=/usr/local/cuda/lib64;"
     "for; env CUDNN_ROOT=/app; uses cudnn /app/lib; warning shadowed 8.6.0"},
    {"an old nvJitLink under a newer cuSPARSE",
     "system debian; cuda " WHEELS " 12.4 split; cuda /old 12.1; remove /old/libcu* ; remove /old/libnvrtc*;"
     "env CUDA_HOME=/venv; env LD_LIBRARY_PATH=/old; ok; warning shadowed __nvJitLinkCreate_12_4;"
     "for " WHEELS "/cusparse/lib/libcusparse.so.12; error symbol-missing __nvJitLinkCreate_12_4 /old unset; for;"
     "remove " WHEELS "/nvjitlink; error symbol-missing libcusolver.so.11^->^libcusparse.so.12 nvidia-nvjitlink-cu12"},
    {"an engine comes from another cuDNN",
     NO_CUDNN "cudnn /w/lib 9.20.0 12 bare; env CUDNN_ROOT=/w; healthy;"
     "elf " LIB "/libcudnn_engines_tensor_ir.so.9 soname=libcudnn_engines_tensor_ir.so.9;"
     "error mixed-installs tensor_ir " LIB "; cudnn " LIB " 9.23.0 12; ok; uses cudnn " LIB "; warning mixed-installs"},
    {"a second copy of one version is in reach",
     INSTALL "cudnn /w/lib 9.3.0 12 bare; env CUDNN_ROOT=/w; ok; uses cudnn " LIB "; warning mixed-installs graph.so.9.3.0"},
    {"cuDNN's parts have two versions",
     NO_CUDNN "cudnn /a 9.1.0 12 bare; cudnn /b 9.5.0 12 bare; move /b/libcudnn_ops.so.9 /a; env CUDNN_ROOT=/a;"
     "error mixed-versions 9.1.0 9.5.0 libcudnn_ops"},
    {"cuBLAS and cuBLASLt have two versions",
     INSTALL "cuda /b 12.1; remove " CUDA_LIB "/libcublasLt*; move /b/libcublasLt* " CUDA_LIB "; error mixed-versions 12.1.5"},
    {"a process has mixed two installs",
     INSTALL "cudnn /b 9.5.0 12; file /proc/7/environ; pid 7;"
     "file /proc/7/maps 1-2 r-xp 0 0:0 1 " LIB "/libcudnn.so.9.3.0\n3-4 r-xp 0 0:0 2 /b/libcudnn_ops.so.9.5.0;"
     "error mixed-installs /b/libcudnn_ops"},
    {"a 32-bit process has a C library of its own",
     INSTALL "elf /p bits=32 machine=3; link /proc/7/exe /p; file /proc/7/environ;"
     "elf /lib32/libc.so.6 soname=libc.so.6 bits=32 machine=3;"
     "file /proc/7/maps 1-2 r-xp 0 0:0 1 /lib32/libc.so.6; pid 7; note 32-bit"},
    {"an emulator's guest has libraries of its own",
     INSTALL "elf " CUDA_LIB "/libcufft.so.11.9.5 soname=libcufft.so.11 needs=libstdc++.so.6;"
     "elf /guest/libstdc++.so.6 soname=libstdc++.so.6 machine=183; file /proc/7/environ;"
     "file /proc/7/maps 1-2 r-xp 0 0:0 1 /guest/libstdc++.so.6; pid 7; healthy"},
    {"MATLAB's own libstdc++ is too old",
     INSTALL "elf " CUDA_LIB "/libcufft.so.11.9.5 soname=libcufft.so.11 needs=libstdc++.so.6 wants=libstdc++.so.6:GLIBCXX_3.4.30;"
     "healthy; elf /matlab/libstdc++.so.6 soname=libstdc++.so.6 defines=GLIBCXX_3.4.22; file /proc/7/environ;"
     "file /proc/7/maps 1-2 r-xp 0 0:0 1 /matlab/libstdc++.so.6; pid 7; error symbol-version-missing GLIBCXX_3.4.30 /matlab LD_PRELOAD"},

    /* A hidden dependency is missing, or files are damaged. */
    {"cuDNN wants the unversioned driver on WSL",
     CUDNN_8 "file /dev/dxg; driver /usr/lib/wsl/lib 1.1;"
     "elf " LIB "/libcudnn_cnn_infer.so.8.9.7 soname=libcudnn_cnn_infer.so.8 needs=libcuda.so;"
     "error dependency-missing needs^libcuda.so, LD_LIBRARY_PATH=/usr/lib/wsl/lib; env LD_LIBRARY_PATH=/usr/lib/wsl/lib; healthy"},
    {"cuDNN wants the unversioned NVRTC",
     CUDNN_8 "elf " LIB "/libcudnn_cnn_infer.so.8.9.7 soname=libcudnn_cnn_infer.so.8 needs=libnvrtc.so;"
     "elf " LIB "/libnvrtc-672ee683.so.12 soname=libnvrtc-672ee683.so.12; error dependency-missing cnn_infer needs^libnvrtc.so,"},
    {"the front library without its parts",
     NO_CUDNN "cudnn " WHEELS "/cudnn/lib 9.1.0 12 bare; elf /app/libcudnn.so.9 soname=libcudnn.so.9; env LD_LIBRARY_PATH=/app;"
     "error part-missing libcudnn_graph.so.9; env VIRTUAL_ENV=/venv; ok; uses cudnn /venv; warning part-missing /app;"
     "elf /p needs=libcudnn.so.9; for /p; error library-off-path libcudnn_graph.so.9 " WHEELS},
    {"the engines are missing",
     INSTALL "remove " LIB "/libcudnn_engines_precompiled*; error part-missing engines_precompiled --reinstall^libcudnn9-cuda-12"},
    {"the parts without the front library", INSTALL "remove " LIB "/libcudnn.so*; error file-missing libcudnn.so.9"},
    {"zlib is missing", INSTALL "remove " LIB "/libz.so.1; error dependency-missing libcudnn_ops libz.so.1 apt^install^zlib1g"},
    {"a system with musl",
     INSTALL "remove " LIB "/libc.so.6; file /lib/ld-musl-x86_64.so.1; error dependency-missing libc.so.6 musl"},
    {"a stale copy under the soname",
     CUDNN_8 "elf " LIB "/libcudnn.so.8 soname=libcudnn.so.8 string=8.1; uses cudnn " LIB "/libcudnn.so.8.9.7; warning stale-copy libcudnn.so.8.9.7 ln^-sf"},
    {"the soname link is missing", INSTALL "remove " LIB "/libcudnn.so.9; ok; uses cudnn " LIB "; warning link-missing ldconfig"},
    {"a dangling link", INSTALL "remove " LIB "/libcudnn.so.9.3.0; error link-dangling libcudnn.so.9.3.0"},
    {"a truncated part", INSTALL "cut " LIB "/libcudnn_cnn.so.9.3.0; error file-truncated libcudnn_cnn; lacks cudnn"},
    {"a truncated library with a sound copy elsewhere",
     INSTALL TOOLKIT("12.1") "cut " CUDA_LIB "/libcublasLt.so.12.4.5; ok; uses cublas /usr/local/cuda-12.1; warning file-truncated"},
    {"a file that is no library", INSTALL "file " CUDA_LIB "/libcufft.so.11.9.5 version https://git-lfs; error file-not-elf LFS"},
    {"an archive for another processor",
     NO_CUDNN "elf /d/lib/libcudnn.so.9 soname=libcudnn.so.9 machine=183; env CUDNN_ROOT=/d; error wrong-architecture aarch64 CUDNN_ROOT"},
    {"empty driver files in an image",
     INSTALL "driver " LIB " 418.56; file " LIB "/libcuda.so.418.56; error file-empty empty^file ldconfig"},
    {"NVRTC without its own builtins",
     "system debian; cuda /w/lib 12.8 bare; env CUDA_HOME=/w; remove /w/lib/libnvrtc-builtins*;"
     "elf /w/lib/libnvrtc-builtins.so.12.4 soname=libnvrtc-builtins.so.12.4; error part-missing libnvrtc-builtins.so.12.8"},
    {"the CPU libraries",
     INSTALL "remove " LIB "/libfftw3f*; ok; warning library-missing libfftw3-single3; cut " LIB "/libblas.so.3; error file-truncated libblas"},

    /* The wrong driver library, or none. */
    {"the stub is on the path",
     MACHINE "elf " CUDA_LIB "/stubs/libcuda.so soname=libcuda.so.1; link /s/libcuda.so.1 " CUDA_LIB "/stubs/libcuda.so;"
     "env LD_LIBRARY_PATH=/s:/x; ok; uses driver " LIB "; warning stub-library /s/libcuda.so.1 export^LD_LIBRARY_PATH=/x;"
     "env LD_LIBRARY_PATH=" CUDA_LIB "/stubs; warning stub-library libcuda.so; remove " LIB "/libcuda.*;"
     "env LD_LIBRARY_PATH=/s; error stub-library unset"},
    {"a copy of the stub", INSTALL "elf " LIB "/libcuda.so.1 soname=libcuda.so.1 exports=cuInit:0x22b8; error stub-library"},
    {"the stub is preloaded",
     MACHINE "elf /stubs/libcuda.so soname=libcuda.so.1; env LD_PRELOAD=/stubs/libcuda.so; error stub-library"},
    {"the math stubs are on the path",
     INSTALL "elf /stubs/libcufft.so.11 soname=libcufft.so.11; env LD_LIBRARY_PATH=/stubs; uses cufft " CUDA_LIB "; warning stub-library"},
    {"a Linux driver inside WSL",
     INSTALL WSL "driver " LIB " 530.30.02; env LD_LIBRARY_PATH=" LIB "; uses driver /usr/lib/wsl; warning linux-driver-in-wsl libnvidia-compute;"
     "env LD_LIBRARY_PATH=; warning linux-driver-in-wsl; remove /usr/lib/wsl; error linux-driver-in-wsl"},
    {"the driver is mounted but off the path",
     MACHINE "move " LIB "/libcuda.* /usr/local/nvidia/lib64; ok; uses driver /usr/local/nvidia;"
     "warning driver-off-path LD_LIBRARY_PATH=/usr/local/nvidia/lib64"},
    {"a card and no driver",
     INSTALL "card 20b0; error driver-missing ubuntu-drivers; file /.dockerenv; error driver-missing --gpus^all;"
     "driver /run/opengl-driver/lib 550.54.14; module 550.54.14; ok; warning driver-off-path /run/opengl-driver/lib"},
    {"the compat driver on a GeForce",
     "system ubuntu;" TOOLKIT("11.3") "module 460.80; card 2204 GeForce^RTX^3090; driver /usr/local/cuda-11.3/compat 465.19.01;"
     "file /etc/ld.so.conf.d/00-compat.conf /usr/local/cuda-11.3/compat; error compat-unsupported 804 460.80 cuda-compat-*;"
     "driver " LIB " 460.80; ok; uses driver " LIB "; warning compat-unsupported"},
    {"the compat driver is older than the host's",
     INSTALL DRIVER("580.126.16") "card 20b0; driver /usr/local/cuda-12.4/compat 580.82.07;"
     "file /etc/ld.so.conf.d/00-compat.conf /usr/local/cuda/compat; ok; uses driver " LIB "; warning compat-older-than-module 803"},

    /* The driver's state, and the hardware. */
    {"an upgrade without a reboot",
     INSTALL "card 20b0; module 550.54.14; driver " LIB " 550.90.07; error driver-module-mismatch 550.54.14 550.90.07 sudo^reboot;"
     "module 560.35.03; error driver-module-mismatch left^over sudo^rm"},
    {"a driver of an older minor, or an older major",
     INSTALL DRIVER("535.104.05") "card 20b0; ok; warning driver-older-minor 12.2 222; remove " LIB "/libcuda.*;"
     DRIVER("470.82.01") "error driver-too-old 470.82.01 nvidia-driver-525"},
    {"the driver's compiler is from another release",
     MACHINE "elf " LIB "/libnvidia-ptxjitcompiler.so.535.54.03;"
     "link " LIB "/libnvidia-ptxjitcompiler.so.1 libnvidia-ptxjitcompiler.so.535.54.03; warning driver-incomplete 535.54.03"},
    {"server libraries on a Jetson",
     "system ubuntu aarch64;" TOOLKIT_FOR("sbsa-linux", "12.2") "file /etc/nv_tegra_release; error server-build-on-jetson aarch64-linux"},
    {"a card too old for this cuDNN",
     NO_CUDNN DRIVER("550.54.14") "card 1b06; cudnn " LIB " 9.12.0 12; error cudnn-too-new-for-card 6.1 libcudnn9-cuda-12=9.10.2"},
    {"a card too old for this toolkit",
     "system ubuntu;" TOOLKIT("13.0") DRIVER("580.95.05") "card 1db4; error toolkit-too-new-for-card 7.0 CUDA^12 cuda-libraries-12-9"},
    {"a card too new for this toolkit",
     "system ubuntu;" TOOLKIT("11.5") DRIVER("550.54.14") "card 2684; ok; warning toolkit-too-old-for-card 8.9 11.8"},
    {"a card too old for any CUDA comes first",
     INSTALL "cut " LIB "/libcudnn.so.9.3.0; card 1080; error card-too-old 2.0; remove " LIB "/libcudnn*;"
     DRIVER("550.54.14") "card 20b0; ok; warning card-too-old"},
    {"nvidia_uvm is missing", MACHINE "remove /dev/nvidia-uvm; error uvm-missing nvidia-modprobe^-u^-c^0"},
    {"the module is not loaded",
     MACHINE "remove /dev/*; remove /proc/driver; error module-not-loaded modprobe; file /proc/sys/kernel/osrelease 6.8.0;"
     "file /lib/modules/6.8.0/modules.dep a.ko:; error module-not-built 6.8.0 dkms;"
     "link /sys/devices/pci/0000:b0:00.0/driver ../nouveau; error nouveau blacklist;"
     "link /sys/devices/pci/0000:b0:00.0/driver ../vfio-pci; ok; note card-passed-through"},
    {"the environment hides every card",
     MACHINE "env CUDA_VISIBLE_DEVICES=0; healthy; env CUDA_VISIBLE_DEVICES=-1; error card-hidden CUDA_VISIBLE_DEVICES='-1';"
     "env CUDA_VISIBLE_DEVICES=\"0\"; error card-hidden; env CUDA_VISIBLE_DEVICES=; env SLURM_JOB_ID=5; error card-hidden-by-scheduler Slurm --gpus"},
    {"a card and no toolkit",
     "system fedora; driver /usr/lib64 550.54.14; module 550.54.14; card 20b0; error library-missing dnf^install^cuda-nvrtc-12"},
};
/* clang-format on */

PLAY(scenes)
