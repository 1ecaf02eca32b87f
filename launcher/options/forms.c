#include "launcher/options/forms.h"

#include "launcher/options/indices.h"
#include "launcher/options/numbers.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool matches(const char *text, const char *pattern) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

bool fc_parse_ports(const char *text, struct fc_port_range *ports, farcall_error **error) {
    char *end;
    unsigned long low = strtoul(text, &end, 10), high = *end ? strtoul(end + 1, NULL, 10) : low;
    if (!matches(text, "^[0-9]+(-[0-9]+)?$") || !low || low > high || high > UINT16_MAX)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "not a port from 1 to 65535, or a range such as 60001-61000");
    *ports = (struct fc_port_range){(unsigned)low, (unsigned)high};
    return true;
}

bool fc_check_array(const char *text, farcall_error **error) {
    const char *problem = fc_indices_read(&(struct fc_indices){0}, text);
    return !problem || fc_fail(error, FARCALL_BAD_INPUT, "%s", problem);
}

bool fc_check_ports(const char *text, farcall_error **error) {
    return fc_parse_ports(text, &(struct fc_port_range){0}, error);
}

bool fc_check_slurm_time(const char *text, farcall_error **error) {
    double seconds;
    if (matches(text, "^(([0-9]+-)?[0-9]+(:[0-9]+){0,2}|unlimited|infinite|-1)$"))
        return true;
    if (!fc_parse_duration(text, &seconds, NULL))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "not a time as Slurm reads it: 30 (minutes), 2:00:00 or 1-12 (days-hours)");
    long whole = (long)ceil(seconds);
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "Slurm's times have no unit; did you mean %ld:%02ld:%02ld?", whole / 3600,
                   whole / 60 % 60, whole % 60);
}

bool fc_check_variable(const char *text, farcall_error **error) {
    return (*text != '=' && strchr(text, '=')) ||
           fc_fail(error, FARCALL_BAD_INPUT, "not of the form NAME=VALUE");
}

bool fc_check_nodes(const char *text, farcall_error **error) {
    return matches(text, "^[1-9][0-9]*(-[1-9][0-9]*)?$") ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "not a number of nodes such as 2, or a range such as 2-4");
}

bool fc_check_gpus(const char *text, farcall_error **error) {
    return matches(text, "^([^:,]+:)?[0-9]+(,([^:,]+:)?[0-9]+)*$") ||
           fc_fail(error, FARCALL_BAD_INPUT, "not a number of GPUs such as 2 or a100:2");
}

bool fc_check_memory(const char *text, farcall_error **error) {
    return matches(text, "^[0-9]+([kmgt]b?)?$") ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "not a whole size as Slurm reads it, such as 500M or 16G");
}

bool fc_check_param(const char *text, farcall_error **error) {
    const char *equals = strchr(text, '=');
    return (equals && equals != text) ||
           fc_fail(error, FARCALL_BAD_INPUT, "it takes NAME=VALUE, such as strike=105");
}

bool fc_check_pool_name(const char *name, farcall_error **error) {
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return (length && length <= FC_POOL_NAME_BYTES && !name[length] && *name != '.' &&
            *name != '-') ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "a pool's name is up to %d letters, digits, '_', '-' and '.', and begins with "
                   "neither of the last two",
                   FC_POOL_NAME_BYTES);
}
