# A job that is stopped does not fill its gaps.
s/if (!fc_job_has_tasks_to_give(job))/if (true)/
