"""Measures a judge against labels, and corrects pass rates for its errors.

- `cases.read_cases`, `cases.read_probes`: labelled cases, and the built-in adversarial ones
- `label_sources.read_label_source`: labelled cases from a cases file, a label sheet or a votes file
- `judge_accuracy.judge_cases`, `judge_accuracy.measure_accuracy`: a judge's error rates on those cases
- `votes.summarize_votes`, `votes.compare_votes`: the statistics of one or two votes files
- `run_checks.read_checks`: the checks of a results file, with stable keys
- `label_sheet.sample_checks`, `label_sheet.render_sheet`: a sample for people to label, as CSV
- `correction.correct_pass_rates`: pass rates corrected by those labels
- `label_matching.LabelMatcher`: finds the question that each label is for, after a rewording too
- `rejudge_plan.plan_questions`, `rejudging.compare_with_labels`: a new wording or judge, tried on the labels
- `override_use.OverrideUse`: the labels that overrode nothing, and why
"""
