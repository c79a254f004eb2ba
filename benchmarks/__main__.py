"""`make bench`, on Linux. `make bench ONLY="history stored"` runs only some of the measures."""

import resource
import sys

from benchmarks import attachments, caps, comparison, scaling
from benchmarks.report import Report
from benchmarks.stage import Stage

MEASURES = [
    comparison.compare,
    scaling.in_flight,
    scaling.history,
    scaling.stored,
    scaling.streaming,
    caps.caps,
    attachments.attachments,
]
BY_NAME = {measure.__name__: measure for measure in MEASURES}

if unknown := set(sys.argv[1:]) - BY_NAME.keys():
    sys.exit(f"There is no measure {unknown.pop()}. There is {', '.join(BY_NAME)}.")
_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
report = Report()
for name in sys.argv[1:] or BY_NAME:
    print(f"Measuring: {name}", file=sys.stderr)
    with Stage() as stage:
        BY_NAME[name](stage, report)
report.finish()
