/* Builds each section in a buffer, and lets libelf lay out the file. */
#include "tests/discover/elf.h"

#include <check.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STRINGS = 1,
    CONSTANTS,
    DYNAMIC,
    SYMBOLS,
    DEFINITIONS,
    NEEDS,
    SECTIONS,
    ROOM = 2048
};

typedef struct image {
    Elf *elf;
    Elf_Data *data[SECTIONS];
    size_t used[SECTIONS];
    _Alignas(8) char bytes[SECTIONS][ROOM];
} image;

static size_t append(image *file, int section, const void *bytes, size_t size)
{
    ck_assert_uint_le(file->used[section] + size, ROOM);
    memcpy(file->bytes[section] + file->used[section], bytes, size);
    file->used[section] += size;
    return file->used[section] - size;
}

static GElf_Word name(image *file, const char *text)
{
    return (GElf_Word)append(file, STRINGS, text, strlen(text) + 1);
}

/* The index of a new entry in a table. */
static int grow(image *file, int section)
{
    size_t size = gelf_fsize(file->elf, file->data[section]->d_type, 1, EV_CURRENT);
    file->used[section] += size;
    return (int)(file->used[section] / size - 1);
}

static void add_sections(image *file)
{
    static const struct {
        const char *name;
        GElf_Word type;
        Elf_Type content;
    } kinds[SECTIONS] = {
        [STRINGS] = {".dynstr", SHT_STRTAB, ELF_T_BYTE},
        [CONSTANTS] = {".rodata", SHT_PROGBITS, ELF_T_BYTE},
        [DYNAMIC] = {".dynamic", SHT_DYNAMIC, ELF_T_DYN},
        [SYMBOLS] = {".dynsym", SHT_DYNSYM, ELF_T_SYM},
        [DEFINITIONS] = {".gnu.version_d", SHT_GNU_verdef, ELF_T_BYTE},
        [NEEDS] = {".gnu.version_r", SHT_GNU_verneed, ELF_T_BYTE},
    };
    name(file, "");
    for (int i = STRINGS; i < SECTIONS; i++) {
        Elf_Scn *section = elf_newscn(file->elf);
        file->data[i] = elf_newdata(section);
        *file->data[i] = (Elf_Data){file->bytes[i], kinds[i].content, EV_CURRENT, ROOM, 0, 8};
        gelf_update_shdr(section, &(GElf_Shdr){.sh_name = name(file, kinds[i].name),
                                               .sh_type = kinds[i].type,
                                               .sh_link = STRINGS});
    }
    grow(file, SYMBOLS);
}

static void add_trait(image *file, const char *key, char *value)
{
    static const struct {
        const char *key;
        int tag;
    } entries[] = {
        {"soname", DT_SONAME}, {"needs", DT_NEEDED}, {"runpath", DT_RUNPATH}, {"rpath", DT_RPATH}};
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if (strcmp(key, entries[i].key) == 0)
            gelf_update_dyn(file->data[DYNAMIC], grow(file, DYNAMIC),
                            &(GElf_Dyn){entries[i].tag, {name(file, value)}});
    if (strcmp(key, "string") == 0)
        append(file, CONSTANTS, value, strlen(value) + 1);

    const char *first = strsep(&value, ":");
    if (strcmp(key, "exports") == 0 || strcmp(key, "imports") == 0) {
        uint32_t content[4] = {value ? (uint32_t)strtoul(value, NULL, 0) : 0};
        GElf_Sym symbol = {.st_name = name(file, first),
                           .st_info = GELF_ST_INFO(STB_GLOBAL, STT_OBJECT)};
        if (*key == 'e') {
            symbol.st_shndx = CONSTANTS;
            symbol.st_value = append(file, CONSTANTS, content, sizeof content);
        }
        gelf_update_sym(file->data[SYMBOLS], grow(file, SYMBOLS), &symbol);
    } else if (strcmp(key, "defines") == 0) {
        struct {
            GElf_Verdef head;
            GElf_Verdaux name;
        } record = {{1, 0, 2, 1, 0, sizeof record.head, sizeof record}, {name(file, first), 0}};
        append(file, DEFINITIONS, &record, sizeof record);
    } else if (strcmp(key, "wants") == 0 && value) {
        struct {
            GElf_Verneed head;
            GElf_Vernaux version;
        } record = {{1, 1, name(file, first), sizeof record.head, 0},
                    {0, 0, 2, name(file, value), 0}};
        append(file, NEEDS, &record, sizeof record);
    }
}

void write_elf(const char *path, int machine, const char *traits)
{
    static image file;
    const char *other = strstr(traits, "machine=");
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    ck_assert_msg(descriptor >= 0, "cannot write %s", path);
    elf_version(EV_CURRENT);
    file = (image){.elf = elf_begin(descriptor, ELF_C_WRITE, NULL)};
    GElf_Ehdr header;
    gelf_newehdr(file.elf, strstr(traits, "bits=32") ? ELFCLASS32 : ELFCLASS64);
    ck_assert(gelf_getehdr(file.elf, &header));
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_type = ET_DYN;
    header.e_version = EV_CURRENT;
    header.e_machine = (GElf_Half)(other ? strtol(other + strlen("machine="), NULL, 10) : machine);
    header.e_shstrndx = STRINGS;
    gelf_update_ehdr(file.elf, &header);
    gelf_newphdr(file.elf, 1);
    gelf_update_phdr(file.elf, 0, &(GElf_Phdr){.p_type = PT_LOAD, .p_filesz = sizeof(Elf32_Ehdr)});
    add_sections(&file);

    char *copy = strdup(traits);
    for (char *rest = copy, *value = NULL; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        if (value)
            add_trait(&file, key, value);
    }
    free(copy);
    for (int i = STRINGS; i < SECTIONS; i++)
        file.data[i]->d_size = file.used[i];
    ck_assert_msg(elf_update(file.elf, ELF_C_WRITE) > 0, "%s", elf_errmsg(-1));
    elf_end(file.elf);
    close(descriptor);
}
