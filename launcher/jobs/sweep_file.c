#include "launcher/jobs/sweep_file.h"

#include "launcher/jobs/answer_file.h"

#include <assert.h>
#include <stdlib.h>

static bool has_answers(const farcall_value *reply) {
    return farcall_value_type(farcall_value_get(reply, "result")) == FARCALL_MAP;
}

/* A point that has no reply still has its parameters. Those that are not swept are the model's. */
static farcall_value *make_empty_row(const farcall_sweep *sweep, size_t point,
                                     const farcall_value *model) {
    farcall_value *row = farcall_value_map(), *swept = farcall_sweep_point(sweep, point);
    farcall_value *params = farcall_value_copy(farcall_value_get(model, "params"));
    for (size_t i = 0; i < farcall_value_length(swept); i++)
        farcall_value_put(params, farcall_value_key(swept, i),
                          fc_value_share(farcall_value_at(swept, i)));
    FC_ADD(row, "params", params);
    farcall_value_free(swept);
    return row;
}

static farcall_value *make_rows(const farcall_sweep *sweep, const farcall_value *const *replies,
                                size_t count, const farcall_value *model) {
    farcall_value *rows = farcall_value_list();
    for (size_t point = 0; point < farcall_sweep_size(sweep); point++) {
        bool is_finished = point < count && has_answers(replies[point]);
        farcall_value *row =
            is_finished ? fc_map_shallow_copy(replies[point]) : make_empty_row(sweep, point, model);
        farcall_value_put(row, "finished", farcall_value_bool(is_finished));
        farcall_value_append(rows, row);
    }
    return rows;
}

static const farcall_value *find_model(const farcall_value *const *replies, size_t count) {
    for (size_t point = 0; point < count; point++)
        if (has_answers(replies[point]))
            return replies[point];
    return NULL;
}

bool farcall_sweep_save(const farcall_sweep *sweep, const farcall_value *const *replies,
                        size_t count, farcall_error **error) {
    if (!sweep || (count && !replies) || count > farcall_sweep_size(sweep))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "farcall_sweep_save needs a sweep, and at most one reply for each point");
    const farcall_value *path = fc_sweep_answer_path(sweep), *model = find_model(replies, count);
    if (!path || !model)
        return true;
    farcall_value *rows = make_rows(sweep, replies, count, model);
    bool is_saved = false;
    if (!rows || rows->incomplete) {
        fc_error_set_no_memory(error);
    } else {
        struct fc_npz_contents contents = {(const farcall_value *const *)rows->items, rows->count,
                                           .is_sweep = true};
        is_saved = fc_answer_file_write(path->data, &contents, error);
    }
    farcall_value_free(rows);
    return is_saved;
}

struct fc_sweep_replies *fc_sweep_replies_new(const farcall_sweep *sweep, farcall_error **error) {
    if (!sweep || !fc_sweep_answer_path(sweep))
        return NULL;
    size_t points = farcall_sweep_size(sweep);
    struct fc_sweep_replies *all = calloc(1, sizeof *all + points * sizeof(farcall_value *));
    if (!all) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    all->sweep = sweep;
    all->unsettled = points;
    return all;
}

void fc_sweep_replies_free(struct fc_sweep_replies *all) {
    for (size_t point = 0; all && point < farcall_sweep_size(all->sweep); point++)
        farcall_value_free(all->replies[point]);
    free(all);
}

void fc_sweep_replies_add(struct fc_sweep_replies *all, size_t point, const farcall_value *reply,
                          farcall_error **error) {
    size_t points = farcall_sweep_size(all->sweep);
    assert(all->unsettled && point < points && !all->replies[point]);
    all->replies[point] = fc_value_share(reply);
    const farcall_value *const *replies = (const farcall_value *const *)all->replies;
    if (--all->unsettled == 0 && find_model(replies, points))
        all->is_saved = farcall_sweep_save(all->sweep, replies, points, error);
}
