"""`farcall sbatch --wait` learns how a job ended, also where Slurm makes that hard."""

import pytest

from support.cluster import variant_cluster
from support.sites import SUM_OF_TEN, TEN, script
from support.slurm import SBATCH, await_text, wrap

cluster = variant_cluster("forgetful")

# What squeue prints in a federation, where the job was taken in here and runs on "west". It shows
# the true record only with --sibling or, if it is given clusters, when that is one of them.
FEDERATION = """args=(); shows=; clusters=
    for a; do case $a in
        --sibling) shows=yes ;; --clusters=*) clusters=$a ;; *) args+=("$a") ;;
    esac; done
    [[ -z $clusters ]] || { shows=; [[ $clusters != *west* ]] || shows=yes; }
    listing=$($real "${args[@]}") || exit
    [[ -z $shows ]] || echo "$listing"
    [[ $clusters == --clusters=west ]] ||
        awk -F'|' -v OFS='|' '$2 { $3 = "REVOKED"; $7 = "None"; $10 = "west"; print }' <<<"$listing"
"""
WITHOUT_CLUSTERS = 'for a; do shift; [[ $a == --clusters=* ]] || set -- "$@" "$a"; done; $real "$@"'
federations = pytest.mark.parametrize("cluster_flag", [[], ["--slurm-args=--clusters=east"]])


@pytest.mark.long
def test_the_end_of_a_long_job_is_seen_before_slurm_forgets_it(cluster, tmp_path):
    """Slurm purges once a minute, so the wrapper hides each job that it might have purged. The job
    ends just after the sixteenth look, by when a pause that only grew would be too long."""
    forget = """$real "$@" | awk -F'|' -v now=$(date +%s) '$3 != "COMPLETED" || now - $5 <= 8'
        echo >>$here/looks"""
    job = ["sh", "-c", "until [ $(wc -l <looks) -ge 16 ]; do sleep 0.2; done"]
    (tmp_path / "looks").touch()
    env = wrap(tmp_path, squeue=forget)
    done = cluster.farcall("sbatch", "--wait", "--", *job, env=env, cwd=tmp_path, timeout=110)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("account", "code", "words"),
    [
        ("COMPLETED|0:0", 0, ""),
        ("FAILED|7:0", 7, "failed with status 7"),
        ("CANCELLED by 0|0:15", 3, "was cancelled"),
    ],
)
def test_a_forgotten_job_is_looked_up_in_the_accounts(cluster, tmp_path, account, code, words):
    env = wrap(tmp_path, squeue="echo 'slurm_load_jobs error: Invalid job id specified'; exit 1")
    script(tmp_path / "sacct", f'id=${{*: -1}}; echo "${{id#--jobs=}}|{account}"')
    done = cluster.farcall("sbatch", "--wait", "--", "true", env=env, cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (code, True), done.stderr


def test_an_array_has_ended_when_all_its_tasks_have(cluster, tmp_path):
    last_fails = "sleep 1; touch $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID / 3 * 5))"
    array = ["--slurm-args=--array=1-3%1", "--", "sh", "-c", last_fails]
    done = cluster.farcall("sbatch", "--wait", *array, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "3").exists()) == (5, True), done.stderr


def federate(folder):
    others = dict.fromkeys(["sbatch", "scancel", "scontrol"], WITHOUT_CLUSTERS)
    return wrap(folder, squeue=FEDERATION, **others)


@federations
def test_a_job_is_followed_to_another_cluster(cluster, tmp_path, cluster_flag):
    command = ["sbatch", "--wait", *cluster_flag, "--", "sh", "-c", "exit 7"]
    done = cluster.farcall(*command, env=federate(tmp_path), cwd=tmp_path, timeout=30)
    assert (done.returncode, "failed with status 7" in done.stderr) == (7, True), done.stderr


@federations
def test_a_pool_follows_its_jobs_to_another_cluster(cluster, tmp_path, cluster_flag):
    pool = [*SBATCH, *cluster_flag, "--setup", "until [ -e go ]; do sleep 0.1; done"]
    process = cluster.farcall.popen(*TEN, *pool, env=federate(tmp_path), cwd=tmp_path)
    said = await_text(process.stderr, r"job \d+ is (RUNNING|REVOKED)")
    (tmp_path / "go").touch()
    assert ("REVOKED" in said, process.communicate(timeout=30)[0]) == (False, f"{SUM_OF_TEN}\n")


@pytest.mark.parametrize("state", ["REVOKED", "PENDING"])
def test_a_job_that_came_from_another_cluster_has_not_ended(cluster, tmp_path, state):
    origin = f'printf "JobId=$SLURM_JOB_ID JobName=x\\n   JobState={state} Reason=None\\n\\n"'
    body = f'[[ $* == *"show job"* ]] && {origin} && [[ $* != *--sibling* ]] || exec $real "$@"'
    env = wrap(tmp_path, scontrol=body)
    output = cluster.output(["salloc", "--quiet", cluster.farcall.path, *TEN], env=env)
    assert output == f"{SUM_OF_TEN}\n"
