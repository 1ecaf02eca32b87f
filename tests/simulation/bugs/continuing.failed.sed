# A command that ends unfinished after its warning has simply failed.
s/task->may_continue = .*/task->may_continue = false;/
