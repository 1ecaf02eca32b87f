/* Checks a kernel's shared object, loads it from memory, and watches its variables. */
#include "worker/kernel/build.h"

#include "proto/support/system.h"
#include "proto/tokens.h"
#include "worker/kernel/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_VARIABLE_BYTES (64 << 20)

/* What compilers call where a processor has no instruction. IEEE 754 or C fixes their results. */
#define EXACT_FUNCTIONS                                                                            \
    "fma fmaf sqrt sqrtf floor floorf ceil ceilf trunc truncf rint rintf nearbyint nearbyintf "    \
    "memcpy memmove memset memcmp"

static bool lies_within(size_t size, uint64_t offset, uint64_t length) {
    return offset <= size && length <= size - offset;
}

static bool is_table_within(size_t size, uint64_t offset, uint64_t length) {
    return offset % sizeof(uint64_t) == 0 && lies_within(size, offset, length);
}

static bool check_symbols(const char *bytes, const Elf64_Shdr *table, const Elf64_Shdr *names,
                          farcall_error **error) {
    const Elf64_Sym *symbols = (const void *)(bytes + table->sh_offset);
    for (size_t k = 1; k < table->sh_size / sizeof *symbols; k++) {
        if (symbols[k].st_shndx != SHN_UNDEF || symbols[k].st_name >= names->sh_size)
            continue;
        const char *text = bytes + names->sh_offset + symbols[k].st_name;
        struct fc_span name = {text, (int)strnlen(text, names->sh_size - symbols[k].st_name)};
        if (name.size && !fc_span_is_among(name, EXACT_FUNCTIONS))
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "the kernel uses '%.*s' but does not define it. A kernel is linked with "
                           "nothing, so that it has the same bits on every device: define it in "
                           "the kernel's file or in one that it includes",
                           FC_SPAN_PARTS(name));
    }
    return true;
}

bool fc_object_check(const void *bytes, size_t size, farcall_error **error) {
    const Elf64_Ehdr *header = bytes;
    if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 ||
        !is_table_within(size, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
        !is_table_within(size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "the C compiler made no 64-bit shared object. Name gcc or clang in "
                       "FARCALL_CC");
    const Elf64_Shdr *sections = (const void *)((const char *)bytes + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM || table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];
        if (is_table_within(size, table->sh_offset, table->sh_size) &&
            lies_within(size, names->sh_offset, names->sh_size) &&
            !check_symbols(bytes, table, names, error))
            return false;
    }
    return true;
}

/* Linkers that make two writable segments put the variables in the last. */
static bool copy_variables(struct fc_object *object, const Elf64_Ehdr *header,
                           farcall_error **error) {
    struct link_map *map = NULL;
    dlinfo(object->library, RTLD_DI_LINKMAP, &map);
    object->base = map ? map->l_addr : 0;
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    for (size_t k = 0; map && k < header->e_phnum; k++)
        if (segments[k].p_type == PT_LOAD && (segments[k].p_flags & PF_W)) {
            object->variables = (const char *)(map->l_addr + segments[k].p_vaddr);
            object->variables_size = segments[k].p_memsz;
        }
    if (object->variables_size > MAX_VARIABLE_BYTES)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the kernel has over %d MiB of global variables. Samples share nothing but "
                       "constants: make tables const, and scratch space local",
                       MAX_VARIABLE_BYTES >> 20);
    object->initial = malloc(object->variables_size + 1);
    if (object->initial && object->variables)
        memcpy(object->initial, object->variables, object->variables_size);
    return object->initial || fc_fail_no_memory(error);
}

/* NULL if there is none that lies within the file. */
static const Elf64_Shdr *find_section(const char *bytes, size_t size, const char *name) {
    const Elf64_Ehdr *header = (const void *)bytes;
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
    if (header->e_shstrndx >= header->e_shnum)
        return NULL;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        uint64_t name_at = sections[header->e_shstrndx].sh_offset + section->sh_name;
        if (lies_within(size, name_at, strlen(name) + 1) && strcmp(bytes + name_at, name) == 0 &&
            lies_within(size, section->sh_offset, section->sh_size))
            return section;
    }
    return NULL;
}

/* Only a build for --check has the table of calls. */
static void connect_checks(struct fc_object *object, const char *bytes, size_t size) {
    struct fc_check_calls *calls = dlsym(object->library, FC_CHECK_CALLS_SYMBOL);
    if (!calls)
        return;
    *calls = fc_workers_check_calls;
    object->is_checked = true;
    const Elf64_Shdr *lines = find_section(bytes, size, ".debug_line");
    if (lines && !(lines->sh_flags & SHF_COMPRESSED))
        fc_line_table_read(&object->lines, bytes + lines->sh_offset, lines->sh_size);
}

/* A file in memory loads even where every folder is mounted noexec. It stays open because the
 * loader takes a second library of the same path for the first. */
bool fc_object_load(struct fc_object *object, const void *bytes, size_t size,
                    farcall_error **error) {
    *object = (struct fc_object){0};
    if (!fc_object_check(bytes, size, error))
        return false;
    char path[64];
    object->descriptor = memfd_create("farcall-kernel", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", object->descriptor);
    bool written = object->descriptor >= 0 && fc_write_at(object->descriptor, bytes, size, 0);
    object->library = written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    object->entries = object->library ? dlsym(object->library, FC_ENTRIES_SYMBOL) : NULL;
    if (object->entries) {
        connect_checks(object, bytes, size);
        if (copy_variables(object, bytes, error))
            return true;
    } else {
        fc_error_set(error, FARCALL_TASK_FAILED, "cannot load the compiled kernel: %s",
                     written ? dlerror() : strerror(errno));
    }
    if (!object->library && object->descriptor >= 0)
        close(object->descriptor);
    fc_object_unload(object);
    return false;
}

void fc_object_unload(struct fc_object *object) {
    if (object->library) {
        dlclose(object->library);
        close(object->descriptor);
    }
    free(object->initial);
    fc_line_table_release(&object->lines);
    *object = (struct fc_object){0};
}

void fc_object_accept_changes(struct fc_object *object) {
    if (object->variables)
        memcpy(object->initial, object->variables, object->variables_size);
}

bool fc_object_is_unchanged(const struct fc_object *object, farcall_error **error) {
    return !object->variables ||
           memcmp(object->variables, object->initial, object->variables_size) == 0 ||
           fc_fail(error, FARCALL_TASK_FAILED,
                   "the kernel wrote to a global or static variable. Samples run at once and in "
                   "any order, so its results would depend on the pool. Make that variable local");
}
