# A worker that is to leave does not finish its task first.
s/if (group_of(core, i).loss == BUSY)/if (false)/
