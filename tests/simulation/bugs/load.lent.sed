# A worker takes plain tasks while ranks use its share.
s/ || worker->is_lent || worker->parent/ || worker->parent/
