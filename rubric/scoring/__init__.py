"""Turns compiled checks, episodes and a judge's verdicts into results.

- `grading.Grader`: grades one episode; `checks.CheckGrading` grades one check of it
- `verdict.episode_verdict`: the status and the score, from the records of checks and thresholds
- `gates.Gates`: what `--fail-under` and the other gates require; `gate_failure` formats a failed one
- `job.open_job`: loads the rubrics, and gives the `Job` that grades a shard in any process
- `local_runner`: runs a job in this process, or in a process pool
- `run.Run`: merges the workers' batches, asks the live judge, and writes results in input order
- `tally.RunTally`: the counts behind `run_summary.RunSummary`, which `run_summary_text` lays out
- `dead_paths.DeadPathFinder`: names that a check uses and the dump never has
"""
