/* Makes a kernel's source, as proto/signature.h describes it. It is all that travels with a job, so
 * workers need see none of the user's files. Each text is the caller's to free. */
#ifndef FC_LAUNCHER_KERNEL_SOURCE_H
#define FC_LAUNCHER_KERNEL_SOURCE_H

#include "launcher/options/options.h"

/* The file's kernel or, for a NULL path, that of the options' --expr, with what the other options
 * put before it. */
char *fc_source_for_job(const char *path, const farcall_options *options, farcall_error **error);

char *fc_source_from_file(const char *path, farcall_error **error);

/* The text of --source counts as a file of this name in the current folder. */
#define FC_SOURCE_TEXT_NAME "--source"
char *fc_source_from_text(const char *text, farcall_error **error);

/* A kernel with one output. Every name that neither it nor the options know is a parameter. */
#define FC_EXPRESSION_MARK "#line 1 \"--expr\"\n" /* with which it begins */
char *fc_source_from_expression(const char *expression, const farcall_options *options,
                                farcall_error **error);

#endif
