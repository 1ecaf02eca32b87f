#include "launcher/options/preset_text.h"

#include "proto/support/text.h"
#include "proto/support/words.h"

#include <stdlib.h>
#include <string.h>

/* What documents and web pages put in place of a shell's characters. */
static const char *lookalike(const char *at, bool starts_word) {
    if (fc_starts_with(at, "\u00a0"))
        return "a no-break space; type a plain one";
    if (fc_starts_with(at, "\u2018") || fc_starts_with(at, "\u201c"))
        return "a curly quote; type ' or \"";
    if (starts_word && (fc_starts_with(at, "\u2013") || fc_starts_with(at, "\u2014")))
        return "a long dash; type --";
    return NULL;
}

static bool continues(const char *at) {
    return at[0] == '\\' && at[1 + strspn(at + 1, " \t")] == '\n';
}

bool fc_preset_next_line(const char **rest, struct fc_buffer *line, farcall_error **error) {
    const char *at = *rest, *home = getenv("HOME");
    char quote = 0;
    for (bool starts_word = true; *at && (quote || *at != '\n');) {
        if (!quote && lookalike(at, starts_word))
            return fc_fail(error, FARCALL_BAD_INPUT, "it has %s", lookalike(at, starts_word));
        if (!quote && starts_word && *at == '#') {
            at += strcspn(at, "\n");
        } else if (quote != '\'' && continues(at)) {
            at = strchr(at, '\n') + 1;
        } else if (!quote && starts_word && home && fc_starts_with(at, "~/")) {
            fc_quote_word(line, home);
            at++;
        } else {
            size_t size = quote != '\'' && at[0] == '\\' && at[1] ? 2 : 1;
            if (*at == quote || (!quote && strchr("'\"", *at)))
                quote = quote ? 0 : *at;
            starts_word = *at == ' ' || *at == '\t';
            fc_buffer_add(line, at, size);
            at += size;
        }
    }
    *rest = at + (*at == '\n');
    return !quote || fc_fail(error, FARCALL_BAD_INPUT, "a quote is not closed");
}
