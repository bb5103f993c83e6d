# These rubrics are data. tests/release runs their examples, with the votes and plugins that they need.
collect_ignore_glob = ["*"]
