/* Checking a whole task file. Only its text and its edges are kept: a job is far larger. */
#include "launcher/client/tasks/sources.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_NAMED_IN_CYCLE = 12
};

struct node {
    size_t next_edge, end_edge; /* in the file's `after` */
    bool has_after, is_on_path, is_placed;
};

struct graph {
    struct fc_taskfile *file;
    struct node *nodes;
    uint32_t *path; /* positions among the file's lines */
    size_t depth, placed;
    farcall_error **error;
};

static bool check_line(struct graph *graph, size_t position) {
    struct fc_taskfile *file = graph->file;
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = fc_taskfile_parse(file, line, graph->error);
    bool takes_results = fc_flow_has_marks(task);
    bool is_good =
        task && fc_taskfile_check_task(file, task, line->number, takes_results, graph->error);
    graph->nodes[position].has_after = takes_results || farcall_value_get(task, "after");
    farcall_value_free(task);
    return is_good;
}

static bool link_line(struct graph *graph, size_t position) {
    struct fc_taskfile *file = graph->file;
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = fc_taskfile_parse(file, line, graph->error);
    graph->nodes[position].next_edge = file->after_count;
    bool is_good = task && fc_taskfile_resolve(file, task, line->number, graph->error);
    if (is_good && file->result_count &&
        !fc_taskfile_want_results(file, file->after + graph->nodes[position].next_edge))
        is_good = fc_fail_no_memory(graph->error);
    graph->nodes[position].end_edge = file->after_count;
    farcall_value_free(task);
    return is_good;
}

static int compare_numbers(const void *number, const void *line) {
    uint32_t a = *(const uint32_t *)number, b = ((const struct fc_text_line *)line)->number;
    return (a > b) - (a < b);
}

static uint32_t find_position(const struct fc_lines *lines, uint32_t number) {
    const struct fc_text_line *line =
        bsearch(&number, lines->all, lines->count, sizeof *line, compare_numbers);
    assert(line);
    return (uint32_t)(line - lines->all);
}

static void name_task(struct fc_buffer *names, const struct fc_taskfile *file, uint32_t position) {
    const struct fc_text_line *line = &file->lines->all[position];
    farcall_value *task = fc_taskfile_parse(file, line, NULL);
    const farcall_value *id = farcall_value_get(task, "id");
    char *name = farcall_value_type(id) == FARCALL_NIL ? NULL : farcall_value_to_json(id);
    if (name)
        fc_buffer_printf(names, "%.100s (line %u)", name, line->number);
    else
        fc_buffer_printf(names, "line %u", line->number);
    farcall_free(name);
    farcall_value_free(task);
}

static bool fail_with_cycle(struct graph *graph, uint32_t start) {
    struct fc_buffer names = {0};
    size_t first = 0;
    while (graph->path[first] != start)
        first++;
    for (size_t i = first; i < graph->depth && i - first < MOST_NAMED_IN_CYCLE; i++) {
        name_task(&names, graph->file, graph->path[i]);
        fc_buffer_add_text(&names, " after ");
    }
    if (graph->depth - first > MOST_NAMED_IN_CYCLE)
        fc_buffer_printf(&names, "%zu more, after ", graph->depth - first - MOST_NAMED_IN_CYCLE);
    name_task(&names, graph->file, start);
    fc_fail_at(graph->file->name, graph->file->lines->all[start].number, graph->error,
               "\"after\" makes a cycle: %s", fc_buffer_text(&names));
    fc_buffer_release(&names);
    return false;
}

static bool enter_node(struct graph *graph, uint32_t position) {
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
static bool place_node(struct graph *graph, uint32_t position) {
    bool is_good = enter_node(graph, position);
    while (is_good && graph->depth) {
        struct node *node = &graph->nodes[graph->path[graph->depth - 1]];
        if (node->next_edge < node->end_edge) {
            uint32_t before = graph->file->after[node->next_edge++];
            is_good = enter_node(graph, find_position(graph->file->lines, before));
        } else {
            node->is_placed = true;
            graph->file->order[graph->placed++] = graph->path[--graph->depth];
        }
    }
    return is_good;
}

bool fc_taskfile_check(struct fc_taskfile *file, farcall_error **error) {
    size_t count = file->lines->count;
    struct graph graph = {file, calloc(count + 1, sizeof(struct node)),
                          calloc(count + 1, sizeof(uint32_t)), .error = error};
    file->order = calloc(count + 1, sizeof(uint32_t));
    bool is_good = (graph.nodes && graph.path && file->order) || fc_fail_no_memory(error);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = check_line(&graph, i);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = !graph.nodes[i].has_after || link_line(&graph, i);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = place_node(&graph, (uint32_t)i);
    free(graph.nodes);
    free(graph.path);
    assert(!is_good || graph.placed == count);
    return is_good;
}
