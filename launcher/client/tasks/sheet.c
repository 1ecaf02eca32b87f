#include "launcher/client/tasks/sheet.h"

#include "launcher/client/tasks/sources.h"

#include <errno.h>
#include <iconv.h>

#define MOST_MEBIBYTES 64
#define MOST_COLUMNS 1000
#define MOST_TITLE_LINES 5

struct reader {
    const char *at, *name;
    uint32_t line, row_line; /* the second is where the last row began */
    char separator;
    farcall_error **error;
};

/* The first that the header has outside quotes. A comma comes last, as names may hold one. */
static char find_separator(const char *header) {
    bool is_quoted = false;
    for (const char *at = header; *at && (is_quoted || *at != '\n'); at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && (*at == ';' || *at == '\t'))
            return *at;
    }
    return ',';
}

static void pass_line(struct reader *reader) {
    reader->at = strchrnul(reader->at, '\n');
    reader->at += *reader->at != '\0';
    reader->line++;
}

/* Of the line, by the separator that it shows. */
static size_t count_filled_cells(const char *line) {
    char separator = find_separator(line);
    size_t count = 0;
    bool is_quoted = false, is_filled = false;
    for (const char *at = line; *at && *at != '\n'; at++) {
        is_quoted ^= *at == '"';
        if (*at == separator && !is_quoted) {
            is_filled = false;
        } else if (*at != ' ' && !is_filled) {
            is_filled = true;
            count++;
        }
    }
    return count;
}

/* Lines of one cell are titles if a wider line soon follows, and else a sheet of one column. */
static void pass_titles(struct reader *reader) {
    struct reader ahead = *reader;
    for (int line = 0; line <= MOST_TITLE_LINES && *ahead.at; line++, pass_line(&ahead)) {
        if (count_filled_cells(ahead.at) > 1) {
            *reader = ahead;
            return;
        }
        if (strchr(",;\t", *ahead.at) && count_filled_cells(ahead.at))
            return; /* the one name of a sheet whose rows are numbered */
    }
}

/* Passes over comments, titles and blank lines, and Excel's line that names the separator. */
static void find_header(struct reader *reader) {
    while (fc_starts_with(reader->at, "# ") || reader->at[strspn(reader->at, " ")] == '\n')
        pass_line(reader);
    const char *start = reader->at + (*reader->at == '"');
    if (fc_starts_with(start, "sep=") && start[4] && strchr(",;|:\t", start[4])) {
        reader->separator = start[4];
        pass_line(reader);
    } else {
        pass_titles(reader);
        reader->separator = find_separator(reader->at);
    }
}

static bool ends_cell(const struct reader *reader) {
    return *reader->at == reader->separator || *reader->at == '\n' || !*reader->at;
}

/* Two quotes in a row stand for one. */
static bool read_quoted_cell(struct reader *reader, struct fc_buffer *cell) {
    uint32_t first_line = reader->line;
    for (reader->at++; reader->at[0] != '"' || reader->at[1] == '"'; reader->at++) {
        if (!*reader->at)
            return fc_fail_at(reader->name, first_line, reader->error,
                              "a quote is never closed; was the file cut short?");
        reader->line += *reader->at == '\n';
        reader->at += *reader->at == '"';
        fc_buffer_add(cell, reader->at, 1);
    }
    reader->at += 1 + strspn(reader->at + 1, " ");
    return ends_cell(reader) ||
           fc_fail_at(reader->name, reader->line, reader->error,
                      "text follows a closing quote. Inside quotes, write a quote as \"\"");
}

/* Spaces around a cell count only inside quotes. */
static bool read_cell(struct reader *reader, struct fc_buffer *cell) {
    const char *start = reader->at += strspn(reader->at, " ");
    if (*start == '"')
        return read_quoted_cell(reader, cell);
    while (!ends_cell(reader))
        reader->at++;
    size_t size = (size_t)(reader->at - start);
    while (size && start[size - 1] == ' ')
        size--;
    fc_buffer_add(cell, start, size);
    return true;
}

static bool read_any_row(struct reader *reader, struct fc_words *row) {
    struct fc_buffer cell = {0};
    bool is_good;
    reader->row_line = reader->line;
    do {
        reader->at += row->count > 0;
        fc_buffer_reset(&cell);
        is_good = read_cell(reader, &cell);
        fc_words_add(row, fc_buffer_text(&cell));
        if (row->failed || cell.failed)
            is_good = fc_fail_no_memory(reader->error);
        if (row->count > MOST_COLUMNS)
            is_good = fc_fail_at(reader->name, reader->line, reader->error,
                                 "a row may have at most %d columns", MOST_COLUMNS);
    } while (is_good && *reader->at == reader->separator);
    fc_buffer_release(&cell);
    pass_line(reader);
    return is_good;
}

/* Reads the next row that is not wholly empty. At the end the row has no cells. */
static bool read_row(struct reader *reader, struct fc_words *row) {
    for (fc_words_release(row); *reader->at; fc_words_release(row)) {
        if (!read_any_row(reader, row))
            return false;
        for (size_t column = 0; column < row->count; column++)
            if (*row->items[column])
                return true;
    }
    return true;
}

static bool take_names(struct reader *reader, const struct fc_words *header,
                       struct fc_sheet *sheet) {
    for (size_t column = 0; column < header->count; column++) {
        const char *name = header->items[column];
        for (size_t earlier = 0; *name && earlier < column; earlier++)
            if (strcmp(name, header->items[earlier]) == 0)
                return fc_fail_at(reader->name, reader->row_line, reader->error,
                                  "two columns are called '%.100s'", name);
        if (*name)
            fc_words_add(&sheet->names, name);
    }
    return header->count ||
           fc_fail(reader->error, FARCALL_BAD_INPUT,
                   "%s is empty; its first row must name the columns", reader->name);
}

/* pandas and R number the rows in a first column that has no name. */
static bool take_row(struct reader *reader, const struct fc_words *header,
                     const struct fc_words *row, struct fc_sheet *sheet) {
    for (size_t column = 0; column < row->count || column < header->count; column++) {
        const char *name = column < header->count ? header->items[column] : "";
        if (*name && column >= row->count)
            return fc_fail_at(reader->name, reader->row_line, reader->error,
                              "the row ends before the column '%.100s'", name);
        if (*name)
            fc_words_add(&sheet->cells, row->items[column]);
        else if (column && column < row->count && *row->items[column])
            return fc_fail_at(reader->name, reader->row_line, reader->error,
                              "column %zu has '%.100s' and no name. The first row must name every "
                              "column, and a value with '%c' in it needs quotes",
                              column + 1, row->items[column], reader->separator);
    }
    return true;
}

bool fc_sheet_parse(struct fc_sheet *sheet, const char *text, const char *name,
                    farcall_error **error) {
    struct reader reader = {.at = text, .name = name, .line = 1, .error = error};
    struct fc_words header = {0}, row = {0};
    find_header(&reader);
    bool is_good = read_row(&reader, &header) && take_names(&reader, &header, sheet);
    while (is_good && (is_good = read_row(&reader, &row)) && row.count)
        is_good = take_row(&reader, &header, &row, sheet);
    fc_words_release(&header);
    fc_words_release(&row);
    if (sheet->names.failed || sheet->cells.failed)
        return fc_fail_no_memory(error);
    return is_good;
}

/* Leaves `to` empty if the text is not in that encoding, or this system cannot convert it. */
static void convert_to_utf8(const struct fc_buffer *text, const char *encoding,
                            struct fc_buffer *to) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return;
    char *from = text->data;
    for (size_t left = text->size; left;) {
        char piece[4096], *end = piece;
        size_t room = sizeof piece;
        if (iconv(converter, &from, &left, &end, &room) == (size_t)-1 && errno != E2BIG) {
            fc_buffer_reset(to);
            break;
        }
        fc_buffer_add(to, piece, (size_t)(end - piece));
    }
    iconv_close(converter);
}

/* Excel's plain "CSV" is in Windows' Western code page. */
static void recode_if_western(struct fc_buffer *text) {
    struct fc_buffer recoded = {0};
    convert_to_utf8(text, "UTF-8", &recoded);
    if (!recoded.size)
        convert_to_utf8(text, "CP1252", &recoded);
    struct fc_buffer unused = recoded;
    if (recoded.size && !recoded.failed) {
        unused = *text;
        *text = recoded;
    }
    fc_buffer_release(&unused);
}

bool fc_sheet_read(struct fc_sheet *sheet, const char *path, farcall_error **error) {
    struct fc_buffer text = {0};
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");
    int failure = file ? fc_read_text(file, (size_t)MOST_MEBIBYTES << 20, &text) : errno;
    if (file && !is_input)
        fclose(file);
    if (failure == EFBIG)
        fc_error_set(error, FARCALL_BAD_INPUT, "%s is over %d MiB", path, MOST_MEBIBYTES);
    else if (failure == EILSEQ)
        fc_error_set(error, FARCALL_BAD_INPUT, "%s is not text. Save the sheet as CSV", path);
    else if (failure)
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read %s: %s", path, strerror(failure));
    else
        recode_if_western(&text);
    const char *name = is_input ? "stdin" : path;
    bool is_read = !failure && !text.failed &&
                   fc_sheet_parse(sheet, fc_buffer_text(&text), name, error) &&
                   fc_sheet_check_rows(sheet, name, error);
    fc_buffer_release(&text);
    return is_read || fc_fail_no_memory(error);
}

void fc_sheet_release(struct fc_sheet *sheet) {
    fc_words_release(&sheet->names);
    fc_words_release(&sheet->cells);
}
