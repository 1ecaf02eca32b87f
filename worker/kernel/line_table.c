#include "worker/kernel/line_table.h"

#include "proto/support/array.h"
#include "worker/kernel/unit.h"

#include <inttypes.h>
#include <stdio.h>

/* The opcodes that matter here, of DWARF 4's section 6.2.5. */
enum {
    EXTENDED = 0,
    COPY = 1,
    ADVANCE_PC = 2,
    ADVANCE_LINE = 3,
    SET_FILE = 4,
    CONST_ADD_PC = 8,
    FIXED_ADVANCE_PC = 9
};
enum {
    END_SEQUENCE = 1,
    SET_ADDRESS = 2
};

/* Past its end it gives zeros. */
struct reader {
    const uint8_t *at, *end;
};

struct header {
    unsigned instruction_bytes, line_range, first_special;
    int line_base;
    uint8_t operand_counts[256];
};

static uint64_t read_fixed(struct reader *reader, unsigned bytes) {
    uint64_t value = 0;
    for (unsigned k = 0; k < bytes && reader->at < reader->end; k++)
        value |= (uint64_t)*reader->at++ << 8 * k;
    return value;
}

/* Seven bits a byte, the lowest first. */
static uint64_t read_varying(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; (byte & 0x80) && shift < 64; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    if (is_signed && (byte & 0x40) && shift < 64)
        value |= UINT64_MAX << shift;
    return value;
}

/* Moves past the next bytes, and returns a reader of them. */
static struct reader take_part(struct reader *reader, uint64_t size) {
    struct reader part = *reader;
    if (size < (uint64_t)(reader->end - reader->at))
        part.end = part.at + size;
    reader->at = part.end;
    return part;
}

static const char *read_text(struct reader *reader) {
    const char *text = (const char *)reader->at;
    const uint8_t *end = memchr(text, '\0', (size_t)(reader->end - reader->at));
    reader->at = end ? end + 1 : reader->end;
    return end ? text : "";
}

static void read_files(struct reader *reader, struct fc_words *files) {
    struct fc_words folders = {0};
    for (const char *name; *(name = read_text(reader));)
        fc_words_add(&folders, name);
    for (const char *name; *(name = read_text(reader));) {
        uint64_t folder = read_varying(reader, false);
        read_varying(reader, false); /* its time */
        read_varying(reader, false); /* its size */
        if (folder && folder <= folders.count)
            fc_words_printf(files, "%s/%s", folders.items[folder - 1], name);
        else
            fc_words_add(files, name);
    }
    fc_words_release(&folders);
}

static bool read_header(struct reader *unit, struct header *header, struct fc_words *files) {
    uint64_t version = read_fixed(unit, 2);
    if (version < 2 || version > 4)
        return false;
    struct reader reader = take_part(unit, read_fixed(unit, 4));
    header->instruction_bytes = (unsigned)read_fixed(&reader, 1);
    take_part(&reader, version == 4 ? 2 : 1);           /* of bundles and of statements */
    header->line_base = (int8_t)read_fixed(&reader, 1); // NOLINT(*-signed-char-misuse,cert-str34-c)
    header->line_range = (unsigned)read_fixed(&reader, 1);
    header->first_special = (unsigned)read_fixed(&reader, 1);
    for (unsigned opcode = 1; opcode < header->first_special; opcode++)
        header->operand_counts[opcode] = (uint8_t)read_fixed(&reader, 1);
    read_files(&reader, files);
    return header->line_range && !files->failed;
}

static void add_row(struct fc_line_table *table, struct fc_line_row row) {
    struct fc_line_row *rows = fc_grow(table->rows, &table->capacity, table->count + 1, sizeof row);
    if (rows) {
        table->rows = rows;
        rows[table->count++] = row;
    }
}

static const struct fc_line_row first_row = {.file = 1, .line = 1};

static void run_extended(struct fc_line_table *table, struct reader *unit,
                         struct fc_line_row *row) {
    struct reader operands = take_part(unit, read_varying(unit, false));
    uint64_t opcode = read_fixed(&operands, 1);
    if (opcode == SET_ADDRESS) {
        row->address = read_fixed(&operands, 8);
    } else if (opcode == END_SEQUENCE) {
        add_row(table, (struct fc_line_row){.address = row->address});
        *row = first_row;
    }
}

static uint64_t find_advance(const struct header *header, unsigned special_opcode) {
    return (special_opcode - header->first_special) / header->line_range *
           header->instruction_bytes;
}

static void run_opcode(struct fc_line_table *table, const struct header *header,
                       struct reader *unit, struct fc_line_row *row) {
    unsigned opcode = (unsigned)read_fixed(unit, 1);
    if (opcode >= header->first_special) {
        row->address += find_advance(header, opcode);
        row->line += (opcode - header->first_special) % header->line_range;
        row->line += (uint64_t)header->line_base;
        add_row(table, *row);
    } else if (opcode == EXTENDED) {
        run_extended(table, unit, row);
    } else if (opcode == COPY) {
        add_row(table, *row);
    } else if (opcode == ADVANCE_PC) {
        row->address += read_varying(unit, false) * header->instruction_bytes;
    } else if (opcode == ADVANCE_LINE) {
        row->line += read_varying(unit, true);
    } else if (opcode == SET_FILE) {
        row->file = read_varying(unit, false);
    } else if (opcode == CONST_ADD_PC) {
        row->address += find_advance(header, UINT8_MAX);
    } else if (opcode == FIXED_ADVANCE_PC) {
        row->address += read_fixed(unit, 2);
    } else {
        for (unsigned k = 0; k < header->operand_counts[opcode]; k++)
            read_varying(unit, false);
    }
}

void fc_line_table_read(struct fc_line_table *table, const void *section, size_t size) {
    struct reader all = {section, (const uint8_t *)section + size};
    struct reader unit = take_part(&all, read_fixed(&all, 4));
    struct header header = {0};
    if (!read_header(&unit, &header, &table->files))
        return;
    for (struct fc_line_row row = first_row; unit.at < unit.end;)
        run_opcode(table, &header, &unit, &row);
}

void fc_line_table_release(struct fc_line_table *table) {
    fc_words_release(&table->files);
    free(table->rows);
    *table = (struct fc_line_table){0};
}

void fc_line_table_find(const struct fc_line_table *table, uint64_t address, char *text,
                        size_t size) {
    for (size_t k = 0; k + 1 < table->count; k++) {
        const struct fc_line_row *row = &table->rows[k];
        if (address < row->address || address >= row[1].address || !row->file ||
            row->file > table->files.count)
            continue;
        const char *file = table->files.items[row->file - 1];
        if (row->line && !strstr(file, FC_UNIT_OWN_FILE))
            snprintf(text, size, "%s:%" PRIu64, file, row->line);
    }
}
