#include "launcher/call/elf.h"

#include "proto/support/text.h"

#include <elf.h>
#include <string.h>

static bool has_range(const farcall_value *image, uint64_t offset, uint64_t size) {
    return offset <= image->size && size <= image->size - offset;
}

/* Copied, because a damaged file's offsets need not be aligned. */
static bool copy_entry(const farcall_value *image, uint64_t table, uint64_t index, void *into,
                       size_t size) {
    return has_range(image, table, (index + 1) * size) &&
           memcpy(into, image->data + table + index * size, size);
}

static const char *what_else_it_is(const farcall_value *image, Elf64_Ehdr *header) {
    if (!image->size)
        return "empty";
    if (fc_starts_with(image->data, "!<arch>\n"))
        return "a static archive";
    if (!fc_starts_with(image->data, ELFMAG) || !copy_entry(image, 0, 0, header, sizeof *header))
        return "not compiled code for Linux";
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return "not for a 64-bit little-endian processor";
    if (header->e_type != ET_DYN)
        return header->e_type == ET_REL ? "an object file" : "a program";
    return NULL;
}

/* The loader would die of SIGBUS on a segment that is cut short. */
static bool has_all_segments(const farcall_value *image, const Elf64_Ehdr *header) {
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (!copy_entry(image, header->e_phoff, i, &segment, sizeof segment) ||
            (segment.p_type == PT_LOAD && !has_range(image, segment.p_offset, segment.p_filesz)))
            return false;
    return true;
}

static bool find_symbols(const farcall_value *image, const Elf64_Ehdr *header, Elf64_Shdr *symbols,
                         Elf64_Shdr *names) {
    if (!has_range(image, header->e_shoff, header->e_shnum * sizeof *symbols))
        return false;
    for (size_t i = 0; i < header->e_shnum; i++)
        if (copy_entry(image, header->e_shoff, i, symbols, sizeof *symbols) &&
            symbols->sh_type == SHT_DYNSYM)
            return copy_entry(image, header->e_shoff, symbols->sh_link, names, sizeof *names) &&
                   has_range(image, symbols->sh_offset, symbols->sh_size) &&
                   has_range(image, names->sh_offset, names->sh_size);
    return false;
}

static farcall_value *list_functions(farcall_value *image, const Elf64_Shdr *symbols,
                                     const Elf64_Shdr *names) {
    enum {
        LONGEST_NAME = 1024
    };
    farcall_value *functions = farcall_value_list();
    for (size_t i = 0; i < symbols->sh_size / sizeof(Elf64_Sym); i++) {
        char *place = image->data + symbols->sh_offset + i * sizeof(Elf64_Sym);
        Elf64_Sym symbol;
        memcpy(&symbol, place, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names->sh_size)
            continue;
        const char *name = image->data + names->sh_offset + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && strnlen(name, LONGEST_NAME) < LONGEST_NAME)
            farcall_value_append(functions, farcall_value_string(name));
        if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE) {
            symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
            memcpy(place, &symbol, sizeof symbol);
        }
    }
    return functions;
}

farcall_value *fc_elf_prepare(farcall_value *image, const char *path, farcall_error **error) {
    Elf64_Ehdr header;
    Elf64_Shdr symbols, names;
    const char *other = what_else_it_is(image, &header);
    if (other)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s is not a shared library: it is %s. Build one with `cc -shared -fPIC` or "
                     "`nvcc -shared -Xcompiler -fPIC`. A script needs its language's package, "
                     "which puts a program such as farcall-py on PATH",
                     path, other);
    else if (!has_all_segments(image, &header) || !find_symbols(image, &header, &symbols, &names))
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s is cut short, damaged or without section headers. If it was still being "
                     "written, try again; otherwise rebuild it",
                     path);
    else
        return list_functions(image, &symbols, &names);
    return NULL;
}
