/* Checking a whole task file. Only its text and its edges are kept: a job is far larger. */
#include "launcher/cli/tasks/taskfile.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED_IN_CYCLE = 12
};

struct node {
    size_t next_edge, end_edge; /* in the file's `after` */
    bool has_after, is_on_path, is_placed;
};

struct graph {
    struct cli_taskfile *file;
    struct node *nodes;
    uint32_t *path, *order; /* positions among the file's lines */
    size_t depth, placed;
};

static bool check_work(struct cli_taskfile *file, const farcall_value *task, uint32_t line) {
    struct cli_work work = cli_taskfile_work(file, task, line);
    farcall_error *error = NULL;
    bool is_good = cli_check_journal(work.job, work.sweep,
                                     cli_task_number(farcall_value_get(task, "id"), line),
                                     file->defaults, &error) ||
                   cli_taskfile_fail(file, line, "%s", farcall_error_message(error));
    farcall_error_free(error);
    return cli_work_free(work) && is_good;
}

static bool check_line(struct graph *graph, size_t position) {
    struct cli_taskfile *file = graph->file;
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = cli_taskfile_parse(file, line);
    bool is_good = task && cli_taskfile_claim_id(file, task, line->number) &&
                   check_work(file, task, line->number);
    graph->nodes[position].has_after = farcall_value_get(task, "after") != NULL;
    farcall_value_free(task);
    return is_good;
}

static bool link_line(struct graph *graph, size_t position) {
    struct cli_taskfile *file = graph->file;
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = cli_taskfile_parse(file, line);
    graph->nodes[position].next_edge = file->after_count;
    bool is_good = task && cli_taskfile_resolve(file, task, line->number);
    graph->nodes[position].end_edge = file->after_count;
    farcall_value_free(task);
    return is_good;
}

static int by_number(const void *number, const void *line) {
    uint32_t a = *(const uint32_t *)number, b = ((const struct fc_text_line *)line)->number;
    return (a > b) - (a < b);
}

static uint32_t position_of(const struct fc_lines *lines, uint32_t number) {
    const struct fc_text_line *line =
        bsearch(&number, lines->all, lines->count, sizeof *line, by_number);
    return (uint32_t)(line - lines->all);
}

static int name_task(char *into, struct cli_taskfile *file, uint32_t position) {
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = cli_taskfile_parse(file, line);
    const farcall_value *id = farcall_value_get(task, "id");
    char *name = farcall_value_type(id) == FARCALL_NIL ? NULL : farcall_value_to_json(id);
    int length = name ? sprintf(into, "%.100s (line %u)", name, line->number)
                      : sprintf(into, "line %u", line->number);
    farcall_free(name);
    farcall_value_free(task);
    return length;
}

static bool fail_with_cycle(struct graph *graph, uint32_t start) {
    char names[(MOST_NAMED_IN_CYCLE + 2) * 140], *end = names;
    size_t first = 0;
    while (graph->path[first] != start)
        first++;
    for (size_t i = first; i < graph->depth && i - first < MOST_NAMED_IN_CYCLE; i++)
        end = stpcpy(end + name_task(end, graph->file, graph->path[i]), " after ");
    if (graph->depth - first > MOST_NAMED_IN_CYCLE)
        end += sprintf(end, "%zu more, after ", graph->depth - first - MOST_NAMED_IN_CYCLE);
    name_task(end, graph->file, start);
    return cli_taskfile_fail(graph->file, graph->file->lines->all[start].number,
                             "\"after\" makes a cycle: %s", names);
}

static bool enter(struct graph *graph, uint32_t position) {
    struct node *node = &graph->nodes[position];
    if (node->is_placed)
        return true;
    if (node->is_on_path)
        return fail_with_cycle(graph, position);
    node->is_on_path = true;
    graph->path[graph->depth++] = position;
    return true;
}

/* Depth first, on a stack of its own: a chain may be a million tasks long. */
static bool place(struct graph *graph, uint32_t position) {
    bool is_good = enter(graph, position);
    while (is_good && graph->depth) {
        struct node *node = &graph->nodes[graph->path[graph->depth - 1]];
        if (node->next_edge < node->end_edge) {
            uint32_t before = graph->file->after[node->next_edge++];
            is_good = enter(graph, position_of(graph->file->lines, before));
        } else {
            node->is_placed = true;
            graph->order[graph->placed++] = graph->path[--graph->depth];
        }
    }
    return is_good;
}

uint32_t *cli_taskfile_check(struct cli_taskfile *file) {
    size_t count = file->lines->count;
    struct graph graph = {file, cli_allocated(calloc(count + 1, sizeof(struct node))),
                          cli_allocated(calloc(count + 1, sizeof(uint32_t))),
                          .order = cli_allocated(calloc(count + 1, sizeof(uint32_t)))};
    bool is_good = true;
    for (size_t i = 0; is_good && i < count; i++)
        is_good = check_line(&graph, i);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = !graph.nodes[i].has_after || link_line(&graph, i);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = place(&graph, (uint32_t)i);
    free(graph.nodes);
    free(graph.path);
    if (is_good)
        return graph.order;
    free(graph.order);
    return NULL;
}
