"""Finds the tests that a job runs on trunk and that its reports lack, which shows that a run stopped early."""

from collections.abc import Sequence

from pyroaring import BitMap

from bot.core.context import Repo
from bot.history.recognising import Recogniser
from bot.rules.jobs.job import Job
from flakeward_ci.job_names import config_name
from flakeward_ci.reports.results import Report
from storage import reports, rounds, sets

_ROUNDS_READ = 10
_RUNS_COMPARED = 3


def missing_from(repo: Repo, job: Job, files: Sequence[Report], platforms: Sequence[str]) -> BitMap:
    """Call this once the job is stored. A test counts if the job's last few runs on trunk all had it."""
    db, wanted = repo.db, (config_name(job.job), ",".join(platforms), False)
    config = next(
        (c for c in reports.configs(db, repo.id).values() if (c.name, c.platforms, c.isolated) == wanted), None
    )
    if not (config and (recent := rounds.latest(db, config.id, 0, _ROUNDS_READ))):
        return BitMap()
    with db.transaction():
        recogniser = Recogniser(repo)
        here = BitMap(
            i for file in files for suite, names in file.ran.items() for i in recogniser.ids(suite, names, False)
        )
        recogniser.finish()
    same_job = [r for r in reports.on_trunk(db, repo.id, config.id, min(row[2] for row in recent)) if r.job == job.job]
    ran = sets.load(db, (report.ran for report in same_job))
    # A job may upload several times, and each upload is compared with its like.
    others = [r for r in same_job if (r.sha, r.run, r.attempt) != (job.commit, job.run, job.attempt)]
    alike = sorted((report for report in others if ran[report.ran].intersect(here)), key=lambda report: report.at)
    # A run with a failure may have stopped early itself.
    red = {row.report_id for row in reports.failures_in_all(db, (r.id for r in alike)) if not row.passed}
    compared = ([report for report in alike if report.id not in red] or alike)[-_RUNS_COMPARED:]
    return BitMap.intersection(*(BitMap(ran[report.ran]) for report in compared)) - here if compared else BitMap()
