#include "launcher/kernel/data.h"

#include "launcher/arrays/read.h"
#include "launcher/kernel/data_files.h"
#include "launcher/kernel/names.h"
#include "launcher/options/statistics.h"
#include "proto/asset.h"
#include "proto/support/array.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* The memo of a setting that farcall_options_set_data made. */
struct given_array {
    farcall_value *array;
    farcall_value *_Atomic assets[FARCALL_F64 + 1]; /* by type, as kernels have asked for them */
};

static void free_given(void *memo) {
    struct given_array *given = memo;
    for (size_t dtype = 0; dtype <= FARCALL_F64; dtype++)
        farcall_value_free(given->assets[dtype]);
    farcall_value_free(given->array);
    free(given);
}

/* So that a program which sets new data in a loop does not keep all of the old. */
static void forget_earlier(farcall_options *options) {
    for (size_t i = options->count; i-- > 0;) {
        char name[FC_NAME_BYTES];
        if (options->settings[i]->option->id == FC_OPT_DATA &&
            !fc_option_named_value(options, FC_OPT_DATA, i, name))
            fc_options_remove_at(options, i);
    }
}

bool farcall_options_set_data(farcall_options *options, const char *name,
                              const farcall_value *array, farcall_error **error) {
    if (!options || !name || farcall_value_type(array) != FARCALL_ARRAY)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "farcall_options_set_data needs options, a name and an array");
    if (strchr(name, '=') || strlen(name) >= FC_NAME_BYTES)
        return fc_fail(error, FARCALL_BAD_INPUT, "'%.100s' is no name that FARCALL_DATA can have",
                       name);
    char text[2 * FC_NAME_BYTES];
    snprintf(text, sizeof text, "%s=(an array in memory)", name);
    struct given_array *given = calloc(1, sizeof *given);
    if (!given || !farcall_options_set(options, "data", text, error)) {
        free(given);
        return fc_fail_no_memory(error);
    }
    given->array = fc_value_share(array);
    struct fc_setting *setting = fc_option_setting(options, FC_OPT_DATA);
    setting->free_memo = free_given;
    setting->memo = given;
    forget_earlier(options);
    return true;
}

static farcall_value *load_given(struct given_array *given, const char *name, farcall_dtype dtype,
                                 farcall_error **error) {
    if (!given->assets[dtype]) {
        char title[2 * FC_NAME_BYTES];
        snprintf(title, sizeof title, "the data '%s'", name);
        farcall_value *array = fc_array_convert(given->array, dtype, title, error), *none = NULL;
        farcall_value *asset = array ? fc_asset_new(FC_ASSET_DATA, array, "") : NULL;
        farcall_value_free(array);
        if (!atomic_compare_exchange_strong(&given->assets[dtype], &none, asset))
            farcall_value_free(asset);
    }
    return fc_value_share(given->assets[dtype]);
}

static farcall_value *load_setting(const struct fc_setting *setting, const char *name,
                                   farcall_dtype dtype, farcall_error **error) {
    assert(setting);
    farcall_value *asset = setting->memo
                               ? load_given(setting->memo, name, dtype, error)
                               : fc_data_file_load(strchr(setting->text, '=') + 1, dtype, error);
    size_t rank = farcall_value_rank(farcall_value_at(asset, FC_ASSET_CONTENTS));
    if (rank <= FC_MAX_DATA_RANK)
        return asset;
    fc_error_set(error, FARCALL_BAD_INPUT,
                 "the data '%s' has %zu axes, and a kernel takes at most %d", name, rank,
                 FC_MAX_DATA_RANK);
    farcall_value_free(asset);
    return NULL;
}

/* Before any file is read, since that may take a while. */
static bool find_settings(const farcall_options *options, const struct fc_names *declared,
                          const char *kernel, const struct fc_setting *settings[FC_MAX_DATA],
                          farcall_error **error) {
    for (size_t i = 0; i < options->count; i++) {
        char name[FC_NAME_BYTES];
        if (!fc_option_named_value(options, FC_OPT_DATA, i, name))
            continue;
        int k = fc_names_find(declared, name);
        if (k < 0)
            return fc_refuse_name("data", name, declared, kernel, error);
        settings[k] = options->settings[i];
    }
    for (unsigned k = 0; k < declared->count; k++)
        if (!settings[k])
            return fc_fail(error, FARCALL_BAD_INPUT, "missing data of %s: add --data %s=FILE",
                           kernel, declared->items[k]);
    return true;
}

farcall_value *fc_data_load(const farcall_options *options, const struct fc_signature *signature,
                            const char *kernel, farcall_error **error) {
    const struct fc_setting *settings[FC_MAX_DATA] = {0};
    if (!find_settings(options, &signature->data, kernel, settings, error))
        return NULL;
    farcall_value *assets = farcall_value_list();
    bool is_whole = assets != NULL;
    for (unsigned k = 0; is_whole && k < signature->data.count; k++) {
        farcall_value *asset =
            load_setting(settings[k], signature->data.items[k], signature->data_types[k], error);
        is_whole = farcall_value_append(assets, asset) && !assets->incomplete;
    }
    if (is_whole)
        return assets;
    fc_error_set_no_memory(error);
    farcall_value_free(assets);
    return NULL;
}

farcall_value *fc_data_describe(const farcall_value *assets) {
    farcall_value *data = farcall_value_list();
    FC_EACH (asset, assets) {
        const farcall_value *array = farcall_value_at(asset, FC_ASSET_CONTENTS);
        farcall_value *item = farcall_value_list();
        farcall_value_append(item, fc_value_share(farcall_value_at(asset, FC_ASSET_HASH)));
        farcall_value_append(item, fc_vector_new(FARCALL_U64, array->rank, array->shape));
        farcall_value_append(data, item);
    }
    return data;
}
