# Ranks are sent once the first one's slot is ready.
/^static bool are_slots_ready/,/^}/s/i < placement->rank_count/i < 1/
s/fc_worker_send_task(.*);/slot->ready = true; &/
