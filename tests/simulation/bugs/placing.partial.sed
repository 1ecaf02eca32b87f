# Ranks are sent once the first one's slot is ready.
/^static bool are_slots_ready/,/^}/s/i < placement->rank_count/i < 1/
s/fc_worker_add_task(&core->scheduler, slot, task);/slot->ready = true; &/
