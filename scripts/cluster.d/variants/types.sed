# gpu1 has two GPUs of the type "big", and gpu2 has one "big" and one "small". Their
# features say so.
/^NodeName=gpu\[1-2\] CPUs=/ {
    h
    s/gpu\[1-2\]\(.*\)gpu:2/gpu1\1gpu:big:2 Features=big/p
    g
    s/gpu\[1-2\]\(.*\)gpu:2/gpu2\1gpu:big:1,gpu:small:1 Features=big,small/
}
/ Name=gpu / c\
NodeName=gpu1 Name=gpu Type=big File=/run/cluster/dev/nvidia[0-1]\
NodeName=gpu2 Name=gpu Type=big File=/run/cluster/dev/nvidia0\
NodeName=gpu2 Name=gpu Type=small File=/run/cluster/dev/nvidia1
