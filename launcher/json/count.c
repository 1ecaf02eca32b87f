#include "launcher/json/count.h"

#include <stdbool.h>
#include <string.h>

static const char *skip_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\';
    return at < end ? at + 1 : end;
}

static bool is_tag(const char *at, const char *end) {
    return end - at > 5 && at[1] == '$' && memcmp(at, "\"$map\"", 6) != 0;
}

/* A value follows each comma and each colon. The first of each container goes uncounted. */
size_t fc_json_least_values(const char *text, size_t size) {
    size_t values = 1, depth = 0, depth_of_tag = 0;
    for (const char *at = text, *end = text + size; at < end;) {
        if (*at == '"') {
            if (!depth_of_tag && is_tag(at, end))
                depth_of_tag = depth;
            at = skip_string(at, end);
            continue;
        }
        if (*at == '[' || *at == '{')
            depth++;
        else if ((*at == ']' || *at == '}') && depth-- == depth_of_tag)
            depth_of_tag = 0;
        /* An array is one value, but no list is among its elements. */
        bool opens_stray = at + 1 < end && *at == ',' && at[1] == '[';
        values += depth_of_tag ? opens_stray : *at == ',' || *at == ':';
        at++;
    }
    return values;
}
