"""Fits the embedded judge to labelled cases, with one classifier for each criterion or template.

- `grouping.group_cases`: the labels of each criterion or template, and whether there are enough
- `template_inference.infer_templates`: templates for labels that do not name one
- `examples.read_examples`: the model's features of each case
- `training.Trainer`: a classifier, and its cross-validation
- `agreement.why_no_help`: the decision whether to use it
- `fit.Fit`: all of these in turn, and the report
- `profile_file.write_profile`: the profile that `--judge` takes
"""
