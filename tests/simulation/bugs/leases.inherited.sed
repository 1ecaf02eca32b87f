# A new coordinator does not wait for the leases that the last one gave.
s/inherited_lease_seconds = seconds_until_dead(core, seconds)/inherited_lease_seconds = 0/
