# What is reserved is lent for ever.
s/core->packing.may_lend = false;/core->packing.may_lend = true;/
