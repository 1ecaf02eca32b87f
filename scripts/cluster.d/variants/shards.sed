# Jobs may share each GPU, as two shards.
s/^GresTypes=gpu$/&,shard/
s/ Gres=gpu:2$/&,shard:4/
/ Name=gpu /a NodeName=gpu[1-2] Name=shard Count=4
