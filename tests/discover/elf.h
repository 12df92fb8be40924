/* Writes small shared libraries for any processor. They can be inspected, but hold no code. */
#ifndef TESTS_DISCOVER_ELF_H
#define TESTS_DISCOVER_ELF_H

/* `traits` is a list of KEY=VALUE, with spaces between them; a key may be repeated:
 *     soname, needs, runpath, rpath     the dynamic entries
 *     exports, imports                  a symbol; exports=NAME:N gives it the 32-bit value N
 *     defines, wants                    a symbol version; wants=LIBRARY:VERSION, at most once
 *     string                            a constant string
 *     bits=32, machine=N                else 64-bit, for `machine` */
void write_elf(const char *path, int machine, const char *traits);

#endif
