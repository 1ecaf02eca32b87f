# A cancelled job settles while its command is still running.
s/job->tasks_stopping = job->plan.command_key ? job->tasks_out : 0;//
