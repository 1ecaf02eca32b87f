# The backfill scheduler runs every second, not twice a minute. Only it starts heterogeneous jobs.
s/^SchedulerParameters=.*/&,bf_interval=1/
