# A large task makes no reservation, so small ones always overtake it.
s/fc_reservation_make(core, job);/(void)job;/
