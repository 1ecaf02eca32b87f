/* The lines of a kernel's machine code, read from the DWARF 4 that a build for --check has. With
 * them a crash that no check foresaw still gets its line. */
#ifndef FC_WORKER_KERNEL_LINE_TABLE_H
#define FC_WORKER_KERNEL_LINE_TABLE_H

#include "proto/support/words.h"

#include <stdint.h>

/* All zero is empty. */
struct fc_line_table {
    struct fc_words files;
    struct fc_line_row {
        uint64_t address; /* from the start of the object, up to the next row's */
        uint64_t file;    /* counted from 1; 0 where the code ends */
        uint64_t line;
    } * rows;
    size_t count, capacity;
};

/* Reads the first unit of a .debug_line section. What cannot be read is left out. */
void fc_line_table_read(struct fc_line_table *table, const void *section, size_t size);
void fc_line_table_release(struct fc_line_table *table);

/* Writes "kernel.c:12", or nothing for code that is not the user's. It allocates nothing. */
void fc_line_table_find(const struct fc_line_table *table, uint64_t address, char *text,
                        size_t size);

#endif
