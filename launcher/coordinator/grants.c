/* Telling a slot what its rank was granted, as proto/grant.h describes it. */
#include "launcher/coordinator/coordinator.h"

#include "launcher/core/placement.h"
#include "launcher/options/numbers.h"
#include "proto/grant.h"
#include "proto/task_variables.h"

#include <sodium.h>

static void end_word(struct fc_buffer *words) {
    fc_buffer_add(words, "", 1);
}

static void add_variable(struct fc_buffer *words, const char *name_and_sign, const char *value) {
    fc_buffer_add_text(words, name_and_sign);
    fc_buffer_add_text(words, value);
    end_word(words);
}

static void add_number(struct fc_buffer *words, const char *name_and_sign, uint64_t number) {
    char room[FC_WHOLE_TEXT_BYTES];
    add_variable(words, name_and_sign, fc_whole_text(room, number));
}

static void add_own_gpus(struct fc_buffer *words, const char *name_and_sign,
                         const struct fc_rank *rank) {
    fc_buffer_add_text(words, name_and_sign);
    fc_inventory_name_gpus(rank->inventory, &rank->resources, words);
    end_word(words);
}

/* As under torchrun, ranks see all of their task's GPUs on the node, in the order of LOCAL_RANK.
 * Scripts choose theirs by that, and NCCL needs to see a neighbour's to reach it directly. */
static void add_visible_gpus(struct fc_buffer *words, const struct fc_rank *rank) {
    const struct fc_rank *first = rank - rank->local_rank;
    struct fc_resources named = {0};
    fc_buffer_add_text(words, "CUDA_VISIBLE_DEVICES=");
    for (unsigned i = 0; i < rank->local_count && rank->resources.gpu_parts; i++) {
        if (fc_resources_overlap(&first[i].resources, &named))
            continue; /* it shares one */
        if (i)
            fc_buffer_add_text(words, ",");
        fc_inventory_name_gpus(rank->inventory, &first[i].resources, words);
        fc_resources_add(&named, &first[i].resources);
    }
    end_word(words);
}

/* A machine outside a cluster need not know its own name. */
static const char *master_address(const struct fc_placement *placement) {
    const struct fc_worker *master = placement->ranks[0].slot;
    bool is_one_host = true;
    for (unsigned i = 1; i < placement->rank_count; i++)
        is_one_host &= placement->ranks[i].slot->first_on_host == master->first_on_host;
    return is_one_host && !*master->facts.node ? "127.0.0.1" : fc_worker_host(master);
}

static void add_rank_variables(struct fc_buffer *words, const struct fc_rank *rank) {
    const struct fc_placement *placement = rank->placement;
    add_number(words, "RANK=", fc_rank_number(rank));
    add_number(words, "WORLD_SIZE=", placement->rank_count);
    add_number(words, "LOCAL_RANK=", rank->local_rank);
    add_number(words, "LOCAL_WORLD_SIZE=", rank->local_count);
    add_variable(words, "MASTER_ADDR=", master_address(placement));
    add_number(words, "MASTER_PORT=", fc_peer_of(placement->ranks[0].slot)->master_port);
}

static void add_mpi_key(struct fc_buffer *words, const struct fc_rank *rank) {
    uint8_t *key = fc_peer_of(rank->placement->ranks[0].slot)->mpi_key;
    char text[2 * FC_MPI_KEY_BYTES + 1];
    if (!fc_rank_number(rank)) /* which is sent first */
        randombytes_buf(key, FC_MPI_KEY_BYTES);
    add_variable(words, FC_MPI_KEY "=", sodium_bin2hex(text, sizeof text, key, FC_MPI_KEY_BYTES));
}

/* For the first rank of a node, which starts the processes of all. */
static void add_mpi_variables(struct fc_buffer *words, const struct fc_rank *rank) {
    const struct fc_placement *placement = rank->placement;
    unsigned node = 0;
    add_mpi_key(words, rank);
    fc_buffer_add_text(words, FC_MPI_NODES "=");
    for (unsigned i = 0; i < placement->rank_count; i += placement->ranks[i].local_count) {
        fc_buffer_printf(words, "%s%u", i ? "," : "", placement->ranks[i].local_count);
        node += i < fc_rank_number(rank);
    }
    end_word(words);
    add_number(words, FC_MPI_NODE "=", node);
    for (unsigned i = 0; i < rank->local_count; i++) {
        fc_buffer_printf(words, FC_MPI_RANK "%u=", fc_rank_number(rank) + i);
        fc_inventory_name_cores(rank->inventory, &rank[i].resources, words);
        add_own_gpus(words, ";", &rank[i]);
    }
}

static const char *name_card(const struct fc_rank *rank) {
    const struct fc_peer *parent = fc_peer_of(rank->slot->parent);
    return rank->resources.gpu_parts ? fc_get_text(farcall_value_get(parent->device, "gpu"), "name")
                                     : "";
}

void fc_grants_send(struct fc_peer *slot, const struct fc_needs *needs) {
    const struct fc_rank *rank = slot->worker.rank;
    struct fc_buffer *words = &slot->coordinator->grant_text;
    fc_buffer_reset(words);
    fc_inventory_name_cores(rank->inventory, &rank->resources, words);
    end_word(words);
    add_visible_gpus(words, rank);
    add_own_gpus(words, FC_GRANT_GPUS "=", rank);
    add_variable(words, FC_TASK_GPU "=", name_card(rank));
    if (needs->grouping != FC_ALONE)
        add_rank_variables(words, rank);
    if (needs->grouping == FC_AS_MPI && !rank->local_rank)
        add_mpi_variables(words, rank);
    uint32_t gpus = (rank->resources.gpu_parts + FC_WHOLE_GPU - 1) / FC_WHOLE_GPU;

    /* Without a body the task fails, for want of memory. */
    struct fc_message grant = {FC_GRANT,
                               {rank->resources.core_count, gpus, needs->grouping == FC_AS_MPI},
                               words->failed ? NULL
                                             : farcall_value_bytes(words->data, words->size)};
    fc_connection_post(slot->executor, &grant);
    farcall_value_free(grant.body);
}
