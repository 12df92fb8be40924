/* Finds every copy of NVIDIA's libraries and chooses one consistent set, from the files alone.
 * The loader, the check and the help for builds all go through this. */
#ifndef GN_DISCOVER_SEARCH_H
#define GN_DISCOVER_SEARCH_H

#include "discover/host.h"

/* Why a place is searched, strongest first. */
typedef enum gn_rank {
    GN_LOADED,
    GN_HINTED,
    GN_BESIDE,      /* beside libgpunn.so */
    GN_INTERPRETER, /* in the environment of the Python that is running */
    GN_RECORDED,    /* by configure */
    GN_REST
} gn_rank;

/* Roots that belong together, such as the wheels of one Python environment. */
typedef struct gn_install {
    gn_list roots;
    const char *origin; /* "CUDA_HOME", "LD_LIBRARY_PATH", ... */
    gn_rank rank;
    unsigned families; /* bit f: it is searched for family f */
} gn_install;

/* A folder that may hold libraries. */
typedef struct gn_place {
    const char *folder; /* without links */
    const gn_install *install;
    const char *named; /* a file in it that was loaded or hinted at, or NULL */
    size_t index;
    bool listed;
    gn_list names;
} gn_place;

typedef struct gn_hint {
    const char *variable, *value;
    bool for_cudnn;
    const char *problem; /* completes "VARIABLE=value ...", or NULL */
} gn_hint;

typedef enum gn_verdict {
    GN_SOUND,
    GN_UNSUPPORTED, /* a release that gpunn does not use, though other programs can */
    GN_UNSUITED,    /* to the driver or the card */
    GN_DAMAGED
} gn_verdict;

typedef struct gn_flaw {
    const char *code, *message, *fix;
} gn_flaw;

/* One family's files in one place. */
typedef struct gn_copy {
    gn_family family;
    gn_place *place;
    const char *found; /* the name under which the main file was found */
    gn_file *file;
    int number; /* of the soname */
    gn_version version;
    int cuda; /* the CUDA major that it is built for; 0 if unknown. cuDNN shows it once inspected.
               */

    /* Set by gn_copy_inspect. */
    bool inspected;
    gn_list parts; /* of gn_file: the family's own, with the main one last */
    gn_list files; /* of gn_file: those and the NVIDIA libraries they need, in order of loading */
    gn_verdict verdict;
    gn_flaw flaw;    /* unless sound */
    gn_list remarks; /* of gn_flaw: what works for us but trips other programs */
} gn_copy;

typedef struct gn_search {
    gn_host host;
    gn_pool *pool;

    /* The caller may set these before the first choice. */
    int driver_cuda;     /* the newest CUDA that the driver serves, as 12020; 0 takes the file's */
    int capability;      /* of the card; 0 if unknown */
    unsigned disabled;   /* bit f: family f is turned off */
    bool for_builds;     /* a hint wins even if gpunn or this machine cannot use what it names */
    const char *avoided; /* a folder in which nothing is to be found */

    gn_list hints, installs, places, driver_places;
    bool placed, gathered[GN_FAMILY_COUNT], settled;
    gn_list copies[GN_FAMILY_COUNT];
    int cuda; /* the major of the chosen set; see gn_search_cuda */
} gn_search;

/* Close the search even if this fails. */
gpunn_status gn_search_open(gn_search *search, gn_pool *pool, const char *sysroot, int pid);
void gn_search_close(gn_search *search);

/* choose.c */

/* The copy to load, or NULL. */
gn_copy *gn_choose(gn_search *search, gn_family family);

/* The first usable copy for a CUDA major (0 for any), or NULL. */
gn_copy *gn_choose_for(gn_search *search, gn_family family, int cuda);

/* The chosen copy, else the one that came nearest, else NULL. */
gn_copy *gn_nearest(gn_search *search, gn_family family);

/* Why no copy of the family was chosen. */
gn_flaw gn_explain(gn_search *search, gn_family family);

/* The CUDA major of the chosen set, or 0 if there is no toolkit. */
int gn_search_cuda(gn_search *search);

/* The newest CUDA that the chosen driver serves, as 12020, or 0. */
int gn_search_driver_cuda(gn_search *search);

/* places.c */

/* Of gn_place, best first. */
const gn_list *gn_places(gn_search *search, gn_family family);

/* The names of NVIDIA's libraries in the place. */
const gn_list *gn_place_names(gn_search *search, gn_place *place);

/* layouts.c */

/* The existing library or include folders of a root. */
gn_list gn_library_folders(const gn_search *search, const char *root);
gn_list gn_include_folders(const gn_search *search, const char *root);

/* The root of the copy's folder, and the chosen toolkit's program of that name or NULL. */
const char *gn_copy_root(const gn_search *search, const gn_copy *copy);
const char *gn_toolkit_program(gn_search *search, const char *name);

/* copies.c */

/* The copy whose main file is at that path, wherever that is. */
gn_copy *gn_copy_at(gn_search *search, gn_family family, const char *path);

/* Of gn_copy, best place first, not yet inspected. */
const gn_list *gn_copies(gn_search *search, gn_family family);

/* Reads the version and the CUDA of a cuDNN from its parts, which gn_copies leaves for later. */
void gn_identify_cudnn(gn_search *search, gn_copy *copy);

/* "cuDNN 9.10.2 at /usr/lib64/libcudnn.so.9.10.2" */
const char *gn_copy_describe(gn_search *search, const gn_copy *copy);

/* The version in a file's name or, for the parts of cuDNN, in the file. */
gn_version gn_file_version(gn_file *file);

/* inspect.c */

void gn_copy_inspect(gn_search *search, gn_copy *copy);

/* Only whether its release suits gpunn, the driver and the card. */
void gn_copy_judge(gn_search *search, gn_copy *copy);

/* Records the copy's verdict unless it has a worse one. A NULL fix means installing it again. */
void gn_copy_reject(gn_search *search, gn_copy *copy, gn_verdict verdict, const char *code,
                    const char *fix, const char *format, ...) GN_PRINTF(6, 7);
void gn_copy_remark(gn_search *search, gn_copy *copy, const char *code, const char *fix,
                    const char *format, ...) GN_PRINTF(5, 6);

/* Adds the file `stem`.so.`number` from the copy's own folder, or rejects the copy. */
gn_file *gn_copy_add_part(gn_search *search, gn_copy *copy, const char *stem, const char *number);

/* What is wrong with a file that was found as `found`; the code is NULL if nothing is, and the fix
 * is NULL if it is to install the file again. */
gn_flaw gn_file_flaw(gn_search *search, gn_file *file, const char *found);

/* dependencies.c */

/* Fills the copy's files from its parts, and rejects it if something that they need is missing. */
void gn_copy_resolve(gn_search *search, gn_copy *copy);

/* The first symbol that `file` needs of NVIDIA's `library` and does not find there, or NULL. */
const char *gn_missing_symbol(gn_file *file, gn_file *library);

/* The newest symbol version that `file` asks of `name` and `library` lacks, or NULL. */
const char *gn_missing_version(const gn_file *file, const char *name, const gn_file *library);

/* Whether not finding this library means nothing: the parts of glibc come with its loader, and a
 * tree without any C library is an overlay for a system that has the language's run-time files. */
bool gn_may_be_absent(gn_search *search, const char *name);

/* Rules of one family each, called by gn_copy_inspect. */
void gn_inspect_cudnn(gn_search *search, gn_copy *copy);
void gn_judge_cudnn(gn_search *search, gn_copy *copy);
void gn_judge_driver(gn_search *search, gn_copy *copy);

/* "graph", "ops", ...: the parts that every cuDNN of that major has. Ends with NULL. */
const char *const *gn_cudnn_parts(int major);

/* Whether the driver library is from a cuda-compat package. */
bool gn_driver_is_compat(gn_search *search, const gn_copy *copy);

/* headers.c */

/* The include folders that go with a copy, best first, and then those of other installs. */
gn_list gn_header_folders(gn_search *search, const gn_copy *copy, bool others);

typedef struct gn_headers {
    const char *folder; /* NULL if there are none */
    const char *path;
    const char *suffix; /* "_v9" where only cudnn_v9.h exists, else "" */
    gn_version version; /* for the runtime and NVRTC, that of CUDA */
} gn_headers;

gn_headers gn_headers_in(gn_search *search, gn_family family, const char *folder);

/* The headers of the copy's version, else the first in its own install, else none. */
gn_headers gn_headers_of(gn_search *search, const gn_copy *copy);

/* The number that follows `marker` in a text file, or -1. */
int gn_number_after(gn_search *search, const char *path, const char *marker);

#endif
