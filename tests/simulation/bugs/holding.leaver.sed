# A worker that is to leave is not asked for what it holds.
s/worker->ready || (worker->is_leaving .*;/worker->ready;/
