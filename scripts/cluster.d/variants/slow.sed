# The scheduler looks at new batch jobs after some seconds, as it does by default.
s/^SchedulerParameters=.*/SchedulerParameters=batch_sched_delay=3/
