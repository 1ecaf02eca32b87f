/* A circular list whose links live inside its items. A link that is in no list is all zero. */
#ifndef FC_SUPPORT_LIST_H
#define FC_SUPPORT_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct fc_list {
    struct fc_list *previous, *next;
};

#define FC_CONTAINER_OF(link, type, member)                                                        \
    ((type *)(void *)((char *)(link)-offsetof(type, member)))

/* Runs a statement with `at` as each link in turn. That link must stay in the list. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FC_LIST_EACH(at, list) for (struct fc_list *at = (list)->next; at != (list); at = at->next)

static inline void fc_list_init(struct fc_list *list) {
    list->previous = list->next = list;
}

static inline bool fc_list_is_empty(const struct fc_list *list) {
    return list->next == list;
}

static inline bool fc_list_is_linked(const struct fc_list *link) {
    return link->next != NULL;
}

static inline void fc_list_remove(struct fc_list *link) {
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->previous = link->next = NULL;
}

/* Both move the link out of any list that it is in. */
static inline void fc_list_push_back(struct fc_list *list, struct fc_list *link) {
    fc_list_remove(link);
    *link = (struct fc_list){list->previous, list};
    list->previous->next = link;
    list->previous = link;
}

static inline void fc_list_push_front(struct fc_list *list, struct fc_list *link) {
    fc_list_remove(link);
    fc_list_push_back(list->next, link);
}

/* NULL when the list is empty. */
static inline struct fc_list *fc_list_pop_front(struct fc_list *list) {
    struct fc_list *link = list->next;
    if (link == list)
        return NULL;
    list->next = link->next;
    link->next->previous = list;
    link->previous = link->next = NULL;
    return link;
}

/* Moves all of `other` to the back of `list`. */
static inline void fc_list_take_all(struct fc_list *list, struct fc_list *other) {
    if (fc_list_is_empty(other))
        return;
    other->next->previous = list->previous;
    list->previous->next = other->next;
    other->previous->next = list;
    list->previous = other->previous;
    fc_list_init(other);
}

#endif
