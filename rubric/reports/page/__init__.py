"""The HTML report: a single file that works offline.

- `details.CheckDetailsStore`: collects each check's details while results are loaded
- `writing.write_page`: renders and writes the HTML report
- `sanitizing.page_text`: redacts and escapes all text on its way into the HTML report
"""
