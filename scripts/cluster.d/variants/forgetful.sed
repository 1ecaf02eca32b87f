# Slurm forgets a job seconds after its end, not minutes.
/^KillWait=/a MinJobAge=8
