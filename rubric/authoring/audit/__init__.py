"""Finds bugs in a rubric and its harness, so that they are not mistaken for a model's failures.

indexing.IndexingJob: gathers tasks, prompts and results while a dump is graded
audit_judge.AuditJudge: puts the audit's own questions to the judge
runner.run_audit: runs every detector, and applies the waivers
report.AuditReport: the findings as text, JSON or JUnit XML
findings.DETECTORS: one detector for each kind of finding
"""
