/* Commands that repair a fault, in this distribution's words. Each can be pasted into a shell. */
#ifndef GN_DISCOVER_FIX_H
#define GN_DISCOVER_FIX_H

#include "discover/search.h"

/* Installs a family (GN_FAMILY_COUNT: the whole toolkit) for a CUDA major, or with 0 for the one
 * that suits the driver and the card. */
const char *gn_fix_install(gn_search *search, gn_family family, int cuda);
const char *gn_fix_nvcc(gn_search *search, int cuda);

/* Installs the release that has this soname, for somebody else's program. */
const char *gn_fix_soname(gn_search *search, const char *soname);

/* Installs a copy again the way it came, or only its headers. */
const char *gn_fix_reinstall(gn_search *search, const gn_copy *copy);
const char *gn_fix_headers(gn_search *search, gn_family family, const char *near, gn_version cuda);

/* Supplies a library that another needs. */
const char *gn_fix_dependency(gn_search *search, const char *name, int cuda);
const char *gn_fix_old_library(gn_search *search, const gn_lookup *lookup);

/* Takes a file out of the loader's sight, by LD_LIBRARY_PATH if that is what leads to it. */
const char *gn_fix_remove(gn_search *search, const char *path);
const char *gn_fix_add_folder(gn_search *search, const char *folder);

/* Installs the driver, of at least that branch unless it is 0. */
const char *gn_fix_driver(gn_search *search, int branch);
const char *gn_fix_remove_compat(gn_search *search, const gn_copy *copy);
const char *gn_fix_remove_linux_driver(gn_search *search);

/* Installs a package by its names in Debian, Fedora and Arch. */
const char *gn_fix_package(const gn_host *host, const char *debian, const char *fedora,
                           const char *arch);

#endif
