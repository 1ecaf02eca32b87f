/* Counting a JSON text's values without making them, so that far too many are refused at once. */
#ifndef FC_JSON_COUNT_H
#define FC_JSON_COUNT_H

#include <stddef.h>

/* The text has at least so many, keys included, if it is valid at all. */
size_t fc_json_least_values(const char *text, size_t size);

#endif
