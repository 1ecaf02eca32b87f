/* Every option, once. Whoever includes this defines FC_OPTION(id, name, ...), where the rest fills
 * in a struct fc_option. The order of the Slurm options is part of what a journal stores. */
/* clang-format off */
FC_OPTION(COUNT, "count", 0, FC_GROUP_SAMPLES, FC_WHOLE, "N",
    .help = "samples: 1000000, 1e6, 1_000_000 or 2^20", .least = 1, .most = FC_MOST_SAMPLES)
FC_OPTION(SEED, "seed", 0, FC_GROUP_SAMPLES, FC_WHOLE, "S", .help = "64 bits; default 0", .most = UINT64_MAX)
FC_OPTION(OFFSET, "offset", 0, FC_GROUP_SAMPLES, FC_WHOLE, "K",
    .help = "start at element K of the stream", .most = UINT64_MAX)
FC_OPTION(DIST, "dist", 0, FC_GROUP_SAMPLES, FC_CHOICE, "uniform|normal|lognormal", .help = "default uniform")
FC_OPTION(MEAN, "mean", 0, FC_GROUP_SAMPLES, FC_REAL, "X",
    .help = "of the normal, or of the lognormal's logarithm; default 0")
FC_OPTION(STDDEV, "stddev", 0, FC_GROUP_SAMPLES, FC_REAL, "X", .help = "likewise; default 1",
    .usual = 1)
FC_OPTION(DTYPE, "dtype", 0, FC_GROUP_SAMPLES, FC_CHOICE, "f32|f64",
    .help = "the elements' type; default f32. Results are f64")
FC_OPTION(GENERATOR, "generator", 0, FC_GROUP_SAMPLES | FC_GROUP_COMPILE, FC_CHOICE, "philox|xorwow|sobol",
    .help = "default philox; xorwow implies --engine curand, and sobol gives each draw of a kernel "
            "the next dimension")
FC_OPTION(REPLICATES, "replicates", 0, FC_GROUP_SAMPLES | FC_GROUP_COMPILE, FC_WHOLE, "R",
    .help = "deal the samples into R independent parts, whose scatter gives stderr; default 16 "
            "for sobol and for tallies", .least = 1, .most = FC_MAX_REPLICATES,
    .usual = FC_USUAL_REPLICATES)
FC_OPTION(ENGINE, "engine", 0, FC_GROUP_SAMPLES, FC_CHOICE, "fused|curand",
    .help = "curand generates with the cuRAND library; default fused")
FC_OPTION(CHUNK, "chunk", 0, FC_GROUP_SAMPLES, FC_WHOLE, "N",
    .help = "samples per task; default adaptive. Never changes a result",
    .least = 1, .most = FC_MOST_SAMPLES)

FC_OPTION(EXPR, "expr", 0, FC_GROUP_SAMPLES | FC_GROUP_COMPILE, FC_TEXT, "'C'",
    .help = "samples are this C expression: u0..u9 are uniform draws, z0..z9 normal draws, and i "
            "is the sample's index")
FC_OPTION(KERNEL, "kernel", 0, FC_GROUP_SAMPLES, FC_TEXT, "FILE",
    .help = "samples are the outputs of this C file's FARCALL_KERNEL")
FC_OPTION(SOURCE, "source", 0, FC_GROUP_SAMPLES, FC_TEXT, "'C'",
    .help = "the same, with the file's text in place of its name")
FC_OPTION(PARAM, "param", 0, FC_GROUP_SAMPLES | FC_GROUP_INPUTS, FC_FORM, "NAME=V",
    .help = "a parameter of the kernel, or {NAME} in a command; repeat it for each. Lists A,B,C "
            "sweep their product, and in reduce so do ranges LO:HI:STEP",
    .check = fc_check_param, .repeats = true)
FC_OPTION(DATA, "data", 0, FC_GROUP_SAMPLES | FC_GROUP_COMPILE, FC_FORM, "NAME=FILE",
    .help = "a .npy file or a table of numbers, for FARCALL_DATA; repeat it for each",
    .check = fc_check_data, .repeats = true)
FC_OPTION(DEFINE, "define", 0, FC_GROUP_SAMPLES | FC_GROUP_COMPILE, FC_FORM, "NAME=V",
    .help = "a macro, which may size an array or a tally; repeat it for each",
    .check = fc_check_define, .repeats = true)
FC_OPTION(CHECK, "check", 0, FC_GROUP_SAMPLES, FC_SWITCH,
    .help = "run the kernel on a CPU with indexes and undefined behaviour checked; it may then "
            "call printf and assert")

FC_OPTION(ARCH, "arch", 0, FC_GROUP_COMPILE, FC_TEXT, "LIST", .help = "GPU architectures, such as sm_80,sm_90")

FC_OPTION(BINS, "bins", 0, FC_GROUP_REDUCE, FC_FORM, "[NAME=]LO:HI:N[:log]",
    .help = "for hist: N equal bins from LO to HI, for all outputs or for one",
    .check = fc_check_bins, .repeats = true)
FC_OPTION(AT, "at", 0, FC_GROUP_REDUCE, FC_FORM, "Q,Q",
    .help = "for quantile and tailmean: levels from 0 to 1, such as 0.5,0.99",
    .check = fc_check_levels)
FC_OPTION(CONTROL, "control", 0, FC_GROUP_REDUCE, FC_FORM, "NAME=MEAN",
    .help = "an output whose true mean is known, as a control variate for the others",
    .check = fc_check_control, .repeats = true)
FC_OPTION(UNTIL_STDERR, "until-stderr", 0, FC_GROUP_REDUCE, FC_FORM, "[NAME=]E[%]",
    .help = "stop once the mean's standard error is under E, or E% of the mean; --count is then "
            "a cap", .check = fc_check_goal, .repeats = true)
FC_OPTION(FIRST_LOOK, "first-look", 0, FC_GROUP_REDUCE, FC_WHOLE, "N",
    .help = "with --until-stderr, the fewest samples; default 4096, or 64 for a goal with a name "
            "or a %", .least = 2, .most = FC_MOST_SAMPLES)
FC_OPTION(FOR, "for", 0, FC_GROUP_REDUCE, FC_DURATION, "DURATION",
    .help = "stop after 30s, 10m or 2h, and report the count that was reached")
FC_OPTION(CSV, "csv", 0, FC_GROUP_REDUCE | FC_GROUP_INPUTS, FC_SWITCH,
    .help = "print CSV, with a row for each point of a sweep or each command",
    .call = "farcall_sweep_point and farcall_sweep_job", .is_commands_own = true)

FC_OPTION(OUTPUT, "output", 'o', FC_GROUP_SAMPLE_FILE | FC_GROUP_REDUCE, FC_TEXT, "FILE",
    .help = "the file to write: .npy for sample and call, and .npz for reduce")

FC_OPTION(ARRAY, "array", 0, FC_GROUP_INPUTS, FC_FORM, "A-B",
    .help = "one command for each index from A to B; also A-B:STEP and 3,7,10-12",
    .check = fc_check_array, .call = "farcall_tasks_exec")
FC_OPTION(EACH_LINE, "each-line", 0, FC_GROUP_INPUTS, FC_TEXT, "FILE",
    .help = "one command for each line that is not blank; - is standard input", .call = "farcall_tasks_exec")
FC_OPTION(EACH_ROW, "each-row", 0, FC_GROUP_INPUTS, FC_TEXT, "FILE",
    .help = "one command for each row of a CSV file, with {NAME} for the column of that name",
    .call = "farcall_tasks_exec")
FC_OPTION(REPLACE, "replace", 0, FC_GROUP_INPUTS, FC_TEXT, "STR",
    .help = "stands for {}, for commands that contain braces", .call = "farcall_tasks_exec")
FC_OPTION(MAX_FAILURES, "max-failures", 0, FC_GROUP_ORDER, FC_WHOLE, "N",
    .help = "cancel the other tasks once N have failed", .least = 1, .most = UINT32_MAX,
    .call = "farcall_tasks_exec or farcall_tasks_open")
FC_OPTION(KEEP_ORDER, "keep-order", 'k', FC_GROUP_ORDER, FC_SWITCH,
    .help = "print results in the order given, not as they finish",
    .call = "farcall_tasks_exec or farcall_tasks_open")
FC_OPTION(ENV, "env", 0, FC_GROUP_COMMAND, FC_FORM, "NAME=VALUE",
    .help = "set a variable for commands; repeat it for each",
    .check = fc_check_variable, .repeats = true)
FC_OPTION(STREAM, "stream", 0, FC_GROUP_COMMAND, FC_SWITCH,
    .help = "print the commands' lines as they come; the default for one command on a terminal")
FC_OPTION(LOG, "log", 0, FC_GROUP_COMMAND, FC_TEXT, "FILE",
    .help = "write each attempt's output as it runs, to a name such as 'logs/{id}.{attempt}.log'; "
            "{stream} splits stdout from stderr")
FC_OPTION(KILL_AFTER, "kill-after", 0, FC_GROUP_COMMAND, FC_DURATION, "DURATION",
    .help = "from SIGTERM to SIGKILL, on a time-out or cancel; default 1s", .usual = 1)
FC_OPTION(SIGNAL, "signal", 0, FC_GROUP_COMMAND, FC_TEXT, "SIG@TIME",
    .help = "send a signal, as in USR1@2m, that long before the allocation ends")
FC_OPTION(CONTINUE, "continue", 0, FC_GROUP_COMMAND, FC_WHOLE, "N",
    .help = "let a command that the time limit cuts off go on in up to N new allocations",
    .most = 1000)

FC_OPTION(NEEDS, "needs", 0, FC_GROUP_NEEDS, FC_FORM, "NAME=V,...",
    .help = "what each task needs of a node, as in gpus=2,cpus=4,mem=8G,time=2h; gpus may be a "
            "fraction or 0. Default one worker", .check = fc_check_needs, .repeats = true)
FC_OPTION(RANKS, "ranks", 0, FC_GROUP_NEEDS, FC_WHOLE, "N",
    .help = "start N copies together, each with those needs and with RANK, WORLD_SIZE and the "
            "rest as torchrun sets them", .least = 1, .most = FC_MOST_WORKERS)
FC_OPTION(MPI, "mpi", 0, FC_GROUP_COMMAND, FC_SWITCH, .help = "with --ranks, they are one Open MPI program")
FC_OPTION(PRIORITY, "priority", 0, FC_GROUP_JOB, FC_FORM, "N",
    .help = "of waiting tasks, the higher goes first; default 0", .check = fc_check_priority)

FC_OPTION(ON, "on", 0, FC_GROUP_JOB, FC_WHOLE, "WORKER",
    .help = "run only on this worker, counted from 0", .most = INT32_MAX)
FC_OPTION(TIMEOUT, "timeout", 0, FC_GROUP_JOB, FC_DURATION, "DURATION",
    .help = "fail after running for 30s, 10m or 2h")
FC_OPTION(RETRIES, "retries", 0, FC_GROUP_JOB, FC_WHOLE, "N",
    .help = "run a task again up to N times if it fails or crashes; by default only crashes "
            "are retried, twice", .most = 1000)
FC_OPTION(TRACE, "trace", 0, FC_GROUP_TRACE, FC_TEXT, "FILE",
    .help = "write a timeline of each worker's tasks, for ui.perfetto.dev")
FC_OPTION(JOURNAL, "journal", 0, FC_GROUP_JOURNAL, FC_PATH, "FILE",
    .help = "keep progress and results in FILE; the same command then resumes from it")
FC_OPTION(GRACE_PERIOD, "grace-period", 0, FC_GROUP_JOURNAL, FC_DURATION, "DURATION",
    .help = "with --journal and --launcher sbatch, how long Slurm jobs wait for a command that "
            "was killed to be run again; default 5m", .usual = 300)

FC_OPTION(DETACH, "detach", 0, FC_GROUP_DETACH, FC_SWITCH,
    .help = "print the job's id and go on in the background; see `farcall wait`", .call = "farcall_detach")
FC_OPTION(ALL, "all", 0, FC_GROUP_JOBS, FC_SWITCH, .help = "include those fetched or cancelled this week")
FC_OPTION(FAILED, "failed", 0, FC_GROUP_TASKS, FC_SWITCH, .help = "list only the tasks that have failed")
FC_OPTION(RESUME, "resume", 0, FC_GROUP_WAIT, FC_SWITCH,
    .help = "first start a job again that has not succeeded, from where it stopped",
    .call = "farcall_detached_resume", .is_commands_own = true)
FC_OPTION(FOLLOW, "follow", 'f', FC_GROUP_LOGS, FC_SWITCH, .help = "go on printing until the pool, job or task ends",
    .call = "farcall_detached_wait, which names the files", .is_commands_own = true)

FC_OPTION(POOL, "pool", 0, FC_GROUP_ATTACH, FC_FORM, "NAME",
    .help = "a pool that `farcall up` started; default $FARCALL_POOL, else the one named default",
    .check = fc_check_pool_name)
FC_OPTION(NO_WAIT, "no-wait", 0, FC_GROUP_UP, FC_SWITCH, .help = "return at once, while the workers queue",
    .call = "farcall_pool_serve, which never waits", .is_commands_own = true)

FC_OPTION(LAUNCHER, "launcher", 0, FC_GROUP_POOL, FC_CHOICE, FC_PROVIDER_NAMES,
    .help = "default srun inside an allocation or with a Slurm option, else local")
FC_OPTION(WORKERS, "workers", 'j', FC_GROUP_POOL | FC_GROUP_GROW, FC_WHOLE, "N",
    .help = "default one per GPU here or in the allocation, else 1",
    .least = 1, .most = FC_MOST_WORKERS)
FC_OPTION(MAX_WORKERS, "max-workers", 0, FC_GROUP_POOL, FC_WHOLE, "N",
    .help = "with --launcher sbatch, grow to N workers while work waits",
    .least = 1, .most = FC_MOST_WORKERS, .launcher = FC_BATCH_LAUNCHER)
FC_OPTION(IDLE_TIMEOUT, "idle-timeout", 0, FC_GROUP_POOL, FC_DURATION, "DURATION",
    .help = "give workers back when idle for this long, or 'never'; for `up`, `shell` and "
            "--launcher sbatch. Default 1m with --max-workers, else 30m for those two",
    .may_be_never = true)
FC_OPTION(THREADS, "threads", 0, FC_GROUP_POOL | FC_GROUP_GROW, FC_WHOLE, "N",
    .help = "per worker; default its share of the CPUs, and 2 in all on a login node",
    .least = 1, .most = 4096)
FC_OPTION(DEVICE, "device", 0, FC_GROUP_POOL | FC_GROUP_GROW, FC_CHOICE, "auto|gpu|cpu",
    .help = "gpu never falls back, cpu never opens CUDA, and auto takes a GPU that Slurm "
            "granted or, away from Slurm, one that works")
FC_OPTION(WORKERS_PER_GPU, "workers-per-gpu", 0, FC_GROUP_POOL | FC_GROUP_GROW, FC_WHOLE, "N",
    .help = "let N workers share each GPU", .least = 1, .most = 1024, .usual = 1)
FC_OPTION(INIT, "init", 0, FC_GROUP_POOL, FC_TEXT, "LIB.so:FUNCTION",
    .help = "call this in each new executor, before its first call")
FC_OPTION(PRESET, "preset", 0, FC_GROUP_POOL | FC_GROUP_GROW | FC_GROUP_COMPILE, FC_TEXT, "NAME",
    .help = "read flags from ~/.config/farcall/NAME, or from a path; the command line wins")
FC_OPTION(DRY_RUN, "dry-run", 0, FC_GROUP_POOL, FC_SWITCH,
    .help = "print the command that would start the workers, and run nothing",
    .call = "farcall_pool_launch_command")

FC_OPTION(PARTITION, "partition", 'p', FC_GROUP_SLURM, FC_TEXT, "NAME", .help = "the partition")
FC_OPTION(ACCOUNT, "account", 'A', FC_GROUP_SLURM, FC_TEXT, "NAME", .help = "the account to charge")
FC_OPTION(TIME, "time", 't', FC_GROUP_SLURM, FC_FORM, "TIME",
    .help = "the time limit: 30 (minutes), 2:00:00 or 1-12", .check = fc_check_slurm_time)
FC_OPTION(NODES, "nodes", 'N', FC_GROUP_SLURM, FC_FORM, "N", .help = "nodes, or MIN-MAX", .check = fc_check_nodes)
FC_OPTION(CONSTRAINT, "constraint", 'C', FC_GROUP_SLURM, FC_TEXT, "LIST", .help = "features that nodes must have")
FC_OPTION(CPUS_PER_TASK, "cpus-per-task", 'c', FC_GROUP_SLURM, FC_WHOLE, "N",
    .help = "CPUs per worker", .least = 1, .most = 4096)
FC_OPTION(GRES, "gres", 0, FC_GROUP_SLURM, FC_TEXT, "LIST", .help = "resources per node, such as gpu:a100:2")
FC_OPTION(GPUS, "gpus", 0, FC_GROUP_SLURM, FC_FORM, "[TYPE:]N", .help = "GPUs in all", .check = fc_check_gpus)
FC_OPTION(GPUS_PER_NODE, "gpus-per-node", 0, FC_GROUP_SLURM, FC_FORM, "[TYPE:]N",
    .help = "GPUs on each node", .check = fc_check_gpus)
FC_OPTION(GPUS_PER_TASK, "gpus-per-task", 0, FC_GROUP_SLURM, FC_FORM, "[TYPE:]N",
    .help = "GPUs for each worker", .check = fc_check_gpus)
FC_OPTION(MEM, "mem", 0, FC_GROUP_SLURM, FC_FORM, "SIZE",
    .help = "memory per node, such as 16G", .check = fc_check_memory)
FC_OPTION(QOS, "qos", 0, FC_GROUP_SLURM, FC_TEXT, "NAME", .help = "the quality of service")
FC_OPTION(SLURM_ARGS, "slurm-args", 0, FC_GROUP_SLURM, FC_WORDS, "'ARGS'", .help = "anything else for Slurm")

FC_OPTION(HOSTFILE, "hostfile", 0, FC_GROUP_SITE, FC_TEXT, "FILE",
    .help = "with --launcher mpi, a worker for each slot of lines such as 'n1 slots=4'",
    .launcher = "mpi")
FC_OPTION(MPIRUN_ARGS, "mpirun-args", 0, FC_GROUP_SITE, FC_WORDS, "'ARGS'", .help = "anything else for mpirun",
    .launcher = "mpi")
FC_OPTION(SETUP, "setup", 0, FC_GROUP_SITE, FC_TEXT, "'SHELL'",
    .help = "runs on the node before the worker, such as 'module load cuda'")
FC_OPTION(WORKER_PREFIX, "worker-prefix", 0, FC_GROUP_SITE, FC_WORDS, "'CMD'",
    .help = "wraps the worker, such as 'apptainer exec --nv image.sif'")
FC_OPTION(CUDA_HOME, "cuda-home", 0, FC_GROUP_SITE | FC_GROUP_COMPILE, FC_TEXT, "DIR", .help = "the CUDA toolkit on the workers")
FC_OPTION(LISTEN, "listen", 0, FC_GROUP_SITE, FC_TEXT, "ADDR",
    .help = "the address that workers connect to; by default they try all")
FC_OPTION(PORTS, "ports", 0, FC_GROUP_SITE, FC_FORM, "A-B",
    .help = "ports that the firewall admits; default Slurm's SrunPortRange", .check = fc_check_ports)
FC_OPTION(START_TIMEOUT, "start-timeout", 0, FC_GROUP_SITE, FC_DURATION, "DURATION",
    .help = "how long a worker may take to start once it has a node; default 60s", .usual = 60)
FC_OPTION(HEARTBEAT_TIMEOUT, "heartbeat-timeout", 0, FC_GROUP_SITE, FC_DURATION, "DURATION",
    .help = "how long a worker may be silent before its tasks run elsewhere; default 30s",
    .usual = 30)
FC_OPTION(RECONNECT_TIMEOUT, "reconnect-timeout", 0, FC_GROUP_SITE, FC_DURATION, "DURATION",
    .help = "how long a worker that is cut off may take to come back; default twice "
            "--heartbeat-timeout, and at least 20s")

FC_OPTION(WAIT, "wait", 0, FC_GROUP_BATCH, FC_SWITCH,
    .help = "wait for the job's end, and exit with its status", .call = "farcall_batch_state", .is_commands_own = true)

FC_OPTION(JSON, "json", 0, FC_GROUP_OUTPUT, FC_SWITCH, .help = "print one JSON object per result",
    .call = "farcall_value_to_json", .is_commands_own = true)
FC_OPTION(HELP, "help", 'h', FC_GROUP_OUTPUT, FC_SWITCH, .help = "print this",
    .call = "farcall_options_describe", .is_commands_own = true)
/* clang-format on */
