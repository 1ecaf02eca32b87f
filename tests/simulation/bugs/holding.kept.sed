# A worker is not told that a job whose results it holds has ended.
s/scheduler->actions->drop_holding(.*);/(void)0;/
