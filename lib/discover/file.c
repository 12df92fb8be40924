/* Reads an ELF file's headers, dependencies and symbols through libelf. */
#include "discover/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* The exports by name: open addressing over their indices, where 0 is free. */
struct gn_symbol_table {
    Elf_Data *data;
    size_t strings, count, slots;
    uint32_t *slot;
};

static void condemn(gn_file *file, gn_file_state state, const char *problem)
{
    file->state = state;
    file->problem = problem;
}

/* Whether a table of the file may have one more entry than `count`. */
static bool has_room(gn_file *file, size_t count)
{
    if (count < GN_MAX_ENTRIES)
        return true;
    condemn(file, GN_FILE_CORRUPT,
            gn_format(file->pool, "is corrupt: it has over %zu dependencies or symbol versions",
                      GN_MAX_ENTRIES));
    return false;
}

static const char *string_at(const gn_file *file, size_t section, size_t offset)
{
    const char *text = elf_strptr(file->elf, section, offset);
    return text ? text : "";
}

/* A string that outlasts the mapping. */
static const char *copy_at(const gn_file *file, size_t section, size_t offset)
{
    const char *text = string_at(file, section, offset);
    return gn_substring(file->pool, text, strlen(text));
}

static Elf *mapping(gn_file *file)
{
    int descriptor = file->elf || file->state != GN_FILE_SOUND
                         ? -1
                         : open(file->outside, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0) {
        elf_version(EV_CURRENT);
        file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
        elf_cntl(file->elf, ELF_C_FDDONE);
        close(descriptor);
    }
    return file->elf;
}

/* The first section of a type and, unless NULL, a name. */
static Elf_Data *section(gn_file *file, unsigned type, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (!mapping(file) || elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
        if (gelf_getshdr(at, header) && header->sh_type == type &&
            (!name || strcmp(string_at(file, names, header->sh_name), name) == 0))
            return elf_getdata(at, NULL);
    return NULL;
}

static void read_dynamic(gn_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = section(file, SHT_DYNAMIC, NULL, &header);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL &&
                    has_room(file, (size_t)i);
         i++) {
        if (entry.d_tag == DT_NEEDED)
            gn_list_add(file->pool, &file->needed, copy_at(file, header.sh_link, entry.d_un.d_val));
        else if (entry.d_tag == DT_SONAME)
            file->soname = copy_at(file, header.sh_link, entry.d_un.d_val);
        else if (entry.d_tag == DT_RPATH)
            file->rpath = copy_at(file, header.sh_link, entry.d_un.d_val);
        else if (entry.d_tag == DT_RUNPATH)
            file->runpath = copy_at(file, header.sh_link, entry.d_un.d_val);
    }
}

/* Steps along a chain of version records, and stops at its end or on nonsense. */
static bool advance(int *offset, GElf_Word step)
{
    return step && !__builtin_add_overflow(*offset, step, offset);
}

static void read_version_needs(gn_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = section(file, SHT_GNU_verneed, NULL, &header);
    GElf_Verneed library;
    for (int at = 0; data && gelf_getverneed(data, at, &library);) {
        GElf_Vernaux version;
        int inner = at;
        for (GElf_Word step = library.vn_aux;
             advance(&inner, step) && gelf_getvernaux(data, inner, &version) &&
             has_room(file, file->version_needs.count);
             step = version.vna_next) {
            gn_version_need *need = gn_allocate(file->pool, sizeof *need);
            *need = (gn_version_need){copy_at(file, header.sh_link, library.vn_file),
                                      copy_at(file, header.sh_link, version.vna_name),
                                      version.vna_other, version.vna_flags & VER_FLG_WEAK};
            gn_list_add(file->pool, &file->version_needs, need);
        }
        if (file->state != GN_FILE_SOUND || !advance(&at, library.vn_next))
            break;
    }
}

static void read_versions(gn_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = section(file, SHT_GNU_verdef, NULL, &header);
    GElf_Verdef definition;
    for (int at = 0;
         data && gelf_getverdef(data, at, &definition) && has_room(file, file->versions.count);) {
        GElf_Verdaux name;
        int inner = at;
        if (advance(&inner, definition.vd_aux) && gelf_getverdaux(data, inner, &name))
            gn_list_add(file->pool, &file->versions, copy_at(file, header.sh_link, name.vda_name));
        if (!advance(&at, definition.vd_next))
            break;
    }
}

static void read_elf(gn_file *file)
{
    GElf_Ehdr header;
    if (!file->elf || !gelf_getehdr(file->elf, &header)) {
        condemn(file, GN_FILE_TRUNCATED, "is truncated or corrupt: its ELF header is unreadable");
        return;
    }
    file->bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    file->machine = header.e_machine;
    file->is_program = header.e_type == ET_EXEC;

    uint64_t end = GN_MAX(header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize,
                          header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
    bool loadable = false;
    GElf_Phdr segment;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
        end = GN_MAX(end, segment.p_offset + segment.p_filesz);
        loadable |= segment.p_type == PT_LOAD;
        file->is_program |= segment.p_type == PT_INTERP;
    }
    GElf_Shdr names;
    if (end > file->size)
        condemn(file, GN_FILE_TRUNCATED,
                gn_format(file->pool, "is truncated: it has %ju of its %ju bytes",
                          (uintmax_t)file->size, (uintmax_t)end));
    else if (!loadable || (header.e_type != ET_DYN && header.e_type != ET_EXEC))
        condemn(file, GN_FILE_CORRUPT, "is neither a shared library nor a program");
    else if (header.e_shnum && !section(file, SHT_STRTAB, NULL, &names))
        condemn(file, GN_FILE_CORRUPT, "is corrupt: its end is blank, as after a broken download");
    if (file->state != GN_FILE_SOUND)
        return;
    read_dynamic(file);
    read_version_needs(file);
    read_versions(file);
    Elf_Data *dynamic = section(file, SHT_DYNAMIC, NULL, &names);
    GElf_Dyn first;
    if (dynamic && gelf_getdyn(dynamic, 0, &first) && first.d_tag == DT_NULL)
        condemn(file, GN_FILE_CORRUPT, "is corrupt: its dynamic section is blank");
}

static const char *describe_impostor(const char *start)
{
    static const char *const kinds[][2] = {
        {"MZ", "is a Windows DLL, not an ELF library"},
        {"!<arch>", "is a static archive, not a shared library"},
        {"version https:", "is a Git LFS pointer, not an ELF library"},
        {"<", "is a web page, not an ELF library"},
        {"lib", "is a link that was unpacked as a text file, not an ELF library"},
    };
    for (size_t i = 0; i < GN_COUNT(kinds); i++)
        if (gn_starts(start, kinds[i][0]))
            return kinds[i][1];
    return "is not an ELF library (invalid ELF header)";
}

static void inspect(gn_file *file, const char *outside)
{
    struct stat status;
    if (!outside || stat(outside, &status) != 0 || !S_ISREG(status.st_mode)) {
        condemn(file, GN_FILE_NOT_ELF, "is a folder or a device, not a library");
        return;
    }
    file->outside = outside;
    file->is_private = status.st_uid == 0 && !(status.st_mode & S_IROTH);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->size = (uint64_t)status.st_size;
    int descriptor = open(outside, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char start[17] = "";
    if (descriptor < 0 || pread(descriptor, start, sizeof start - 1, 0) < 0)
        condemn(file, GN_FILE_UNREADABLE,
                gn_format(file->pool, "cannot be read: %s", strerror(errno)));
    else if (status.st_size == 0)
        condemn(file, GN_FILE_EMPTY, "is an empty file (0 bytes)");
    else if (!gn_starts(start, ELFMAG))
        condemn(file, GN_FILE_NOT_ELF, describe_impostor(start));
    if (file->state == GN_FILE_SOUND) {
        elf_version(EV_CURRENT);
        file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
        read_elf(file);
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    if (descriptor >= 0)
        close(descriptor);
}

gn_file *gn_file_open(const gn_root *root, gn_files *files, const char *path)
{
    const char *real = gn_root_resolve(root, path);
    bool forbidden = !real && errno == EACCES;
    if (real) {
        GN_EACH (gn_file, known, *files)
            if (strcmp(known->path, real) == 0)
                return known;
    }
    gn_file *file = gn_allocate(root->pool, sizeof *file);
    file->pool = root->pool;
    file->path = real ? real : path;
    const char *target = real ? NULL : gn_root_link(root, path);
    if (real) {
        gn_list_add(root->pool, files, file);
        inspect(file, gn_root_outside(root, real));
    } else if (forbidden) {
        condemn(file, GN_FILE_UNREADABLE, "cannot be read: permission denied on its folder");
    } else if (target) {
        condemn(file, GN_FILE_DANGLING,
                gn_format(root->pool, "is a dangling link: its target %s is missing", target));
    } else {
        condemn(file, GN_FILE_ABSENT, "is missing");
    }
    return file;
}

void gn_files_close(gn_files *files)
{
    GN_EACH (gn_file, file, *files) {
        elf_end(file->elf);
        file->elf = NULL;
        file->symbols = NULL;
    }
}

bool gn_file_same(const gn_file *a, const gn_file *b)
{
    return a == b || (a->inode && a->inode == b->inode && a->device == b->device);
}

bool gn_file_alike(gn_file *a, gn_file *b)
{
    const char *first = elf_rawfile(mapping(a), NULL);
    const char *second = elf_rawfile(mapping(b), NULL);
    return a->size == b->size && first && second &&
           memcmp(first, second, (size_t)GN_MIN(a->size, 1 << 20)) == 0;
}

gn_list gn_file_imports(gn_file *file)
{
    gn_list imports = {0};
    GElf_Shdr header;
    Elf_Data *versions = section(file, SHT_GNU_versym, NULL, &header);
    Elf_Data *data = section(file, SHT_DYNSYM, NULL, &header);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF || GELF_ST_BIND(symbol.st_info) != STB_GLOBAL)
            continue;
        gn_import *import = gn_allocate(file->pool, sizeof *import);
        import->name = string_at(file, header.sh_link, symbol.st_name);
        GElf_Versym index = 0;
        if (versions && gelf_getversym(versions, i, &index)) {
            GN_EACH (const gn_version_need, need, file->version_needs)
                if (need->index == index)
                    import->need = need;
        }
        gn_list_add(file->pool, &imports, import);
    }
    return imports;
}

static size_t first_slot(const struct gn_symbol_table *table, const char *name)
{
    return XXH3_64bits(name, strlen(name)) % table->slots;
}

static struct gn_symbol_table *index_exports(gn_file *file)
{
    struct gn_symbol_table *table = gn_allocate(file->pool, sizeof *table);
    GElf_Shdr header;
    table->data = section(file, SHT_DYNSYM, NULL, &header);
    if (table->data) {
        table->strings = header.sh_link;
        table->count = table->data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    }
    table->slots = 2 * table->count + 1;
    table->slot = gn_allocate(file->pool, table->slots * sizeof *table->slot);
    GElf_Sym symbol;
    for (uint32_t i = 1; i < table->count && gelf_getsym(table->data, (int)i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        size_t at = first_slot(table, string_at(file, table->strings, symbol.st_name));
        while (table->slot[at])
            at = (at + 1) % table->slots;
        table->slot[at] = i;
    }
    return table;
}

static bool find_export(gn_file *file, const char *name, GElf_Sym *symbol)
{
    if (!file->symbols)
        file->symbols = index_exports(file);
    const struct gn_symbol_table *table = file->symbols;
    for (size_t at = first_slot(table, name); table->slot[at]; at = (at + 1) % table->slots)
        if (gelf_getsym(table->data, (int)table->slot[at], symbol) &&
            strcmp(string_at(file, table->strings, symbol->st_name), name) == 0)
            return true;
    return false;
}

bool gn_file_exports(gn_file *file, const char *name)
{
    GElf_Sym symbol;
    return find_export(file, name, &symbol);
}

const unsigned char *gn_file_contents(gn_file *file, const char *name, size_t size)
{
    GElf_Sym symbol;
    GElf_Shdr header;
    Elf_Scn *home =
        find_export(file, name, &symbol) ? elf_getscn(file->elf, symbol.st_shndx) : NULL;
    const Elf_Data *data = home && gelf_getshdr(home, &header) ? elf_rawdata(home, NULL) : NULL;
    if (!data || !data->d_buf || data->d_size < size ||
        symbol.st_value - header.sh_addr > data->d_size - size)
        return NULL;
    return (const unsigned char *)data->d_buf + (symbol.st_value - header.sh_addr);
}

const char *gn_file_string(gn_file *file, const char *prefix, bool digit)
{
    GElf_Shdr header;
    const Elf_Data *data = section(file, SHT_PROGBITS, ".rodata", &header);
    if (!data || !data->d_buf)
        return NULL;
    const char *at = data->d_buf;
    const char *end = at + data->d_size;
    while ((at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)))) {
        at += strlen(prefix);
        if (at < end && (!digit || isdigit((unsigned char)*at)))
            return gn_substring(file->pool, at, strnlen(at, GN_MIN((size_t)(end - at), 64)));
    }
    return NULL;
}

const char *gn_architecture_name(gn_pool *pool, int bits, int machine)
{
    static const struct {
        int machine;
        const char *name;
    } names[] = {{EM_X86_64, "x86-64"}, {EM_AARCH64, "aarch64"}, {EM_386, "x86"},
                 {EM_ARM, "Arm"},       {EM_PPC64, "ppc64"},     {EM_RISCV, "RISC-V"}};
    for (size_t i = 0; i < GN_COUNT(names); i++)
        if (names[i].machine == machine)
            return gn_format(pool, "%d-bit %s", bits, names[i].name);
    return gn_format(pool, "%d-bit ELF machine %d", bits, machine);
}
