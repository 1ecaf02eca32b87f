#include "launcher/jobs/npz.h"

#include "launcher/arrays/npy_header.h"
#include "launcher/jobs/zip.h"
#include "proto/support/array.h"
#include "proto/tokens.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* These tell how the work went, and would make the file differ from pool to pool. */
#define KEYS_LEFT_OUT "seconds retries workers file"
#define KEYS_OF_WHOLE_SWEEP                                                                        \
    "seed offset numerics engine generator replicates outputs tallies scalars at"

#define TEXT_KIND 'U' /* NumPy's, with four bytes for each character */

struct writer {
    struct fc_zip zip;
    struct fc_buffer name; /* of what is being written */
    farcall_value *names;  /* a map of those that are taken */
    bool has_failed;       /* for lack of memory */
};

/* What the replies have under one name, with NULL for a reply that has nothing. */
struct column {
    const farcall_value *const *values;
    size_t count;
    bool is_axis;
};

/* How one value is stored. */
struct form {
    char kind;
    size_t element_size, length;
    size_t rank;
    uint64_t shape[1 + FARCALL_MAX_RANK]; /* from [1]; the first is for a sweep's axis */
};

/* A list is stored as its items are, and the longest text decides for all. */
static void find_element_form(const farcall_value *value, struct form *form) {
    farcall_type type = farcall_value_type(value);
    if (type == FARCALL_LIST) {
        FC_EACH (item, value)
            find_element_form(item, form);
    } else if (type == FARCALL_ARRAY) {
        form->kind = (char)fc_element_type_of(value->dtype).kind;
        form->element_size = farcall_dtype_size(value->dtype);
    } else if (type == FARCALL_STRING) {
        form->kind = TEXT_KIND;
        if (form->element_size < 4 * value->size)
            form->element_size = 4 * value->size;
    } else if (type == FARCALL_BOOL) {
        form->kind = FC_BOOLEAN_ELEMENT;
        form->element_size = 1;
    } else if (type == FARCALL_FLOAT || type == FARCALL_INT || type == FARCALL_UINT) {
        form->kind = type == FARCALL_FLOAT ? FC_REAL_ELEMENT : FC_UNSIGNED_ELEMENT;
        form->element_size = 8;
    }
}

static struct form find_form(const struct column *column, const farcall_value *model) {
    struct form form = {.length = 1};
    for (size_t i = 0; i < column->count; i++)
        find_element_form(column->values[i], &form);
    if (model->type == FARCALL_ARRAY || model->type == FARCALL_LIST) {
        form.rank = 1;
        form.shape[1] = form.length = farcall_value_length(model);
    }
    if (model->type == FARCALL_ARRAY) {
        form.rank = model->rank;
        memcpy(form.shape + 1, model->shape, form.rank * sizeof *form.shape);
    }
    form.shape[0] = column->count;
    return form;
}

/* All text in a reply is ASCII. */
static void add_text(struct fc_zip *zip, const char *text, size_t element_size) {
    for (size_t i = 0; i < element_size / 4; i++) {
        uint32_t character = (unsigned char)*text;
        text += *text != '\0';
        fc_zip_add(zip, &character, sizeof character);
    }
}

static void add_element(struct fc_zip *zip, const farcall_value *value, const struct form *form) {
    double real = value ? farcall_value_as_float(value) : NAN;
    uint64_t whole = farcall_value_as_uint(value);
    uint8_t truth = farcall_value_as_bool(value);
    if (form->kind == TEXT_KIND)
        add_text(zip, fc_text_of(value), form->element_size);
    else if (form->kind == FC_BOOLEAN_ELEMENT)
        fc_zip_add(zip, &truth, 1);
    else if (form->kind == FC_REAL_ELEMENT && form->element_size == sizeof real)
        fc_zip_add(zip, &real, sizeof real);
    else
        fc_zip_add(zip, &whole, form->element_size);
}

static void add_row(struct fc_zip *zip, const farcall_value *value, const struct form *form) {
    size_t size = form->length * form->element_size;
    if (farcall_value_type(value) == FARCALL_ARRAY && value->size == size) {
        fc_zip_add(zip, value->data, size);
        return;
    }
    for (size_t i = 0; i < form->length; i++)
        add_element(zip, form->rank ? farcall_value_at(value, i) : value, form);
}

static void write_array(struct writer *writer, const struct column *column,
                        const farcall_value *model) {
    const char *name = fc_buffer_text(&writer->name);
    struct form form = find_form(column, model);
    if (!form.element_size || farcall_value_get(writer->names, name))
        return;
    farcall_value_put(writer->names, name, farcall_value_nil());
    char type[32];
    struct fc_buffer header = {0};
    snprintf(type, sizeof type, "%c%zu", form.kind,
             form.kind == TEXT_KIND ? form.element_size / 4 : form.element_size);
    fc_npy_header_add(&header, type, form.rank + column->is_axis, form.shape + !column->is_axis);
    writer->has_failed |= header.failed;
    fc_zip_begin_member(&writer->zip, name, ".npy");
    fc_zip_add(&writer->zip, header.data, header.size);
    for (size_t i = 0; i < column->count; i++)
        add_row(&writer->zip, column->values[i], &form);
    fc_zip_end_member(&writer->zip);
    fc_buffer_release(&header);
}

static void write_map(struct writer *writer, const struct column *maps, bool is_reply);

/* `model` is the first value under this key. What a reply has under "result" gets no prefix. */
static void write_entry(struct writer *writer, const struct column *maps, const char *key,
                        const farcall_value *model, bool is_of_reply) {
    const farcall_value **values = calloc(maps->count, sizeof(farcall_value *));
    if (!values) {
        writer->has_failed = true;
        return;
    }
    for (size_t i = 0; i < maps->count; i++)
        values[i] = farcall_value_get(maps->values[i], key);
    struct column column = {values, maps->count, maps->is_axis};
    if (is_of_reply && fc_span_is_among(fc_span_of(key), KEYS_OF_WHOLE_SWEEP))
        column = (struct column){&model, 1, .is_axis = false};
    size_t prefix_size = writer->name.size;
    if (!is_of_reply || strcmp(key, "result") != 0)
        fc_buffer_printf(&writer->name, "%s%s", prefix_size ? "." : "", key);
    if (model->type == FARCALL_MAP)
        write_map(writer, &column, false);
    else
        write_array(writer, &column, model);
    fc_buffer_truncate(&writer->name, prefix_size);
    free(values);
}

/* Some keys, such as "nonfinite", are in only some of the maps. */
static void write_map(struct writer *writer, const struct column *maps, bool is_reply) {
    farcall_value *seen = farcall_value_map();
    for (size_t i = 0; seen && i < maps->count; i++) {
        const char *key;
        for (size_t k = 0; (key = farcall_value_key(maps->values[i], k)); k++) {
            if (farcall_value_get(seen, key) ||
                (is_reply && fc_span_is_among(fc_span_of(key), KEYS_LEFT_OUT)))
                continue;
            farcall_value_put(seen, key, farcall_value_nil());
            write_entry(writer, maps, key, farcall_value_at(maps->values[i], k), is_reply);
        }
    }
    writer->has_failed |= !seen;
    farcall_value_free(seen);
}

static bool write_archive(struct fc_draft *draft, const struct fc_npz_contents *contents,
                          farcall_error **error) {
    struct writer writer = {.zip = {.draft = draft, .error = error}, .names = farcall_value_map()};
    struct column replies = {contents->replies, contents->count, contents->is_sweep};
    write_map(&writer, &replies, true);
    bool is_whole = !writer.has_failed && !writer.name.failed && writer.names;
    farcall_value_free(writer.names);
    fc_buffer_release(&writer.name);
    return fc_zip_finish(&writer.zip) && (is_whole || fc_fail_no_memory(error));
}

bool fc_npz_write(const char *path, const struct fc_npz_contents *contents, farcall_error **error) {
    assert(contents->count == 1 || contents->is_sweep);
    struct fc_draft draft;
    bool is_written = fc_draft_open(&draft, path, error) &&
                      write_archive(&draft, contents, error) && fc_draft_publish(&draft, error);
    fc_draft_close(&draft);
    return is_written;
}
