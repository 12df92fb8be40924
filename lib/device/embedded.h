/* The kernel sources, which the build copies into the library. */
#ifndef GN_DEVICE_EMBEDDED_H
#define GN_DEVICE_EMBEDDED_H

typedef struct gn_source {
    const char *name; /* its path under lib/ */
    const char *text;
} gn_source;

/* Ends with a NULL name. */
extern const gn_source gn_sources[];

#endif
