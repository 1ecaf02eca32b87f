/* A sweep is one reduction, read and checked once, and the values that its parameters run through.
 * Its jobs differ only in those values, so workers compile their kernel once. */
#include "launcher/jobs/reduce.h"
#include "launcher/jobs/sweep_file.h"
#include "launcher/options/series.h"
#include "proto/sampling.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct axis {
    char name[FC_PARAM_NAME_BYTES];
    struct fc_series series;
    size_t param;  /* its place among the kernel's parameters */
    size_t stride; /* points from one value to the next */
};

struct farcall_sweep {
    farcall_job *first;
    farcall_job **jobs; /* of a sweep that is only a list of them; else NULL */
    size_t points, axis_count;
    struct axis axes[FC_MAX_PARAMS];
};

void farcall_sweep_free(farcall_sweep *sweep) {
    if (!sweep)
        return;
    for (size_t i = 0; i < sweep->axis_count; i++)
        free(sweep->axes[i].series.values);
    for (size_t i = 0; sweep->jobs && i < sweep->points; i++)
        farcall_job_free(sweep->jobs[i]);
    free(sweep->jobs);
    farcall_job_free(sweep->first);
    free(sweep);
}

static bool is_overridden(const farcall_options *options, size_t position, const char *name) {
    char later[FC_PARAM_NAME_BYTES];
    for (size_t i = position + 1; i < options->count; i++)
        if (fc_param_name(options->settings[i], later) && strcmp(name, later) == 0)
            return true;
    return false;
}

static bool add_axis(farcall_sweep *sweep, const char *name, const char *values,
                     farcall_error **error) {
    if (sweep->axis_count == FC_MAX_PARAMS)
        return fc_fail(error, FARCALL_BAD_INPUT, "a kernel has at most %d parameters",
                       FC_MAX_PARAMS);
    struct axis *axis = &sweep->axes[sweep->axis_count++];
    memcpy(axis->name, name, sizeof axis->name);
    return fc_parse_series(values, &axis->series, error);
}

/* Gives `single` the options' parameters, with a 0 in place of each list or range. */
static bool take_axes(farcall_sweep *sweep, const farcall_options *options, farcall_options *single,
                      farcall_error **error) {
    for (size_t i = single->count; i-- > 0;)
        if (single->settings[i]->option->id == FC_OPT_PARAM)
            fc_options_remove_at(single, i);
    for (size_t i = 0; options && i < options->count; i++) {
        const struct fc_setting *setting = options->settings[i];
        char name[FC_PARAM_NAME_BYTES], zero[sizeof name + 3];
        if (!fc_param_name(setting, name))
            continue;
        const char *values = strchr(setting->text, '=') + 1;
        bool is_series = fc_is_series(values);
        if (is_series && !is_overridden(options, i, name) && !add_axis(sweep, name, values, error))
            return false;
        snprintf(zero, sizeof zero, "%s =0", name);
        if (!fc_options_add(single, setting->option, is_series ? zero : setting->text, error))
            return false;
    }
    return true;
}

static bool count_points(farcall_sweep *sweep, farcall_error **error) {
    double points = 1;
    for (size_t i = 0; i < sweep->axis_count; i++)
        points *= (double)sweep->axes[i].series.count;
    if (points > FARCALL_MAX_POINTS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the --param values make %.6g points, and a sweep has at most %d; take "
                       "larger steps, or run it in parts",
                       points, FARCALL_MAX_POINTS);
    sweep->points = 1;
    for (size_t i = sweep->axis_count; i-- > 0;) {
        sweep->axes[i].stride = sweep->points;
        sweep->points *= sweep->axes[i].series.count;
    }
    return true;
}

/* The job was made, so its kernel has all of these names. */
static void place_axes(farcall_sweep *sweep) {
    const farcall_value *names = fc_reduce_of(sweep->first)->samples.outputs.param_names;
    for (struct axis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
        while (strcmp(fc_text_of(farcall_value_at(names, axis->param)), axis->name) != 0) {
            axis->param++;
            assert(axis->param < farcall_value_length(names));
        }
}

farcall_sweep *farcall_sweep_new(const char *operations, const farcall_options *options,
                                 farcall_error **error) {
    farcall_sweep *sweep = calloc(1, sizeof *sweep);
    farcall_options *single = farcall_options_copy(options);
    if (!sweep || !single)
        fc_error_set_no_memory(error);
    else if (fc_check_numeric_params(options, error) && take_axes(sweep, options, single, error) &&
             count_points(sweep, error))
        sweep->first = farcall_job_reduce(operations, single, error);
    farcall_options_free(single);
    if (sweep && sweep->first) {
        place_axes(sweep);
        return sweep;
    }
    farcall_sweep_free(sweep);
    return NULL;
}

farcall_sweep *fc_sweep_of_jobs(size_t count, fc_job_maker *make, void *context,
                                farcall_error **error) {
    farcall_sweep *sweep = calloc(1, sizeof *sweep);
    bool is_good = sweep && (sweep->jobs = calloc(count, sizeof(farcall_job *)));
    while (is_good && sweep->points < count)
        is_good = (sweep->jobs[sweep->points++] = make(context, error)) != NULL;
    if (is_good)
        return sweep;
    fc_error_set_no_memory(error);
    farcall_sweep_free(sweep);
    return NULL;
}

size_t farcall_sweep_size(const farcall_sweep *sweep) {
    return sweep ? sweep->points : 0;
}

static double value_at(const struct axis *axis, size_t point) {
    return axis->series.values[point / axis->stride % axis->series.count];
}

farcall_value *farcall_sweep_point(const farcall_sweep *sweep, size_t point) {
    farcall_value *map = point < farcall_sweep_size(sweep) ? farcall_value_map() : NULL;
    for (size_t i = 0; map && i < sweep->axis_count; i++)
        fc_put_real(map, sweep->axes[i].name, value_at(&sweep->axes[i], point));
    return map;
}

farcall_job *farcall_sweep_job(const farcall_sweep *sweep, size_t point, farcall_error **error) {
    if (point >= farcall_sweep_size(sweep)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "there is no point %zu in a sweep of %zu", point,
                     farcall_sweep_size(sweep));
        return NULL;
    }
    if (sweep->jobs)
        return fc_job_share(sweep->jobs[point]);
    if (!sweep->axis_count)
        return fc_job_share(sweep->first);
    double values[FC_MAX_PARAMS];
    fc_spec_params(sweep->first->spec, values);
    for (size_t i = 0; i < sweep->axis_count; i++)
        values[sweep->axes[i].param] = value_at(&sweep->axes[i], point);
    farcall_job *job =
        fc_job_copy(sweep->first, fc_spec_with_params(sweep->first->spec, values), error);
    if (job) { /* the points share the file */
        farcall_value_free(job->answer_path);
        job->answer_path = NULL;
    }
    return job;
}

const farcall_value *fc_sweep_answer_path(const farcall_sweep *sweep) {
    return sweep->axis_count ? sweep->first->answer_path : NULL;
}
