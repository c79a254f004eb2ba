"""`make bench`, on Linux. `make bench ONLY="disk reports"` runs only some measures, and writes no file."""

import sys
import time

from benchmarks import page
from benchmarks.articles import articles, meaning
from benchmarks.attachments import attachments
from benchmarks.caps import caps
from benchmarks.comparison import compare
from benchmarks.desk import desk
from benchmarks.disk import disk
from benchmarks.features import features
from benchmarks.followers import followers
from benchmarks.in_flight import in_flight
from benchmarks.ledger import ledger
from benchmarks.long_conversations import long_conversations
from benchmarks.long_turns import long_turns
from benchmarks.prompt_cache import prompt_cache
from benchmarks.replies import replies
from benchmarks.report import Report
from benchmarks.reports import reports
from benchmarks.stage import Stage
from benchmarks.streaming import streaming
from benchmarks.tenants import deleting, tenants

# A table's rows come in the order in which they are measured.
MEASURES = [
    compare,
    reports,
    long_turns,
    prompt_cache,
    long_conversations,
    disk,
    followers,
    features,
    in_flight,
    streaming,
    caps,
    ledger,
    desk,
    attachments,
    replies,
    articles,
    meaning,
    tenants,
    deleting,
]
BY_NAME = {measure.__name__: measure for measure in MEASURES}

only, report = sys.argv[1:], Report()
if unknown := set(only) - BY_NAME.keys():
    sys.exit(f"There is no measure {unknown.pop()}. There is {', '.join(BY_NAME)}.")
try:
    for name in only or BY_NAME:
        print(f"Measuring {name}", end="", file=sys.stderr, flush=True)
        began = time.monotonic()
        with Stage() as stage:
            BY_NAME[name](stage, report)
        print(f": {time.monotonic() - began:.0f} s", file=sys.stderr)
    if not only:
        page.rewrite(report)
finally:  # A measure that fails does not cost the results of those before it.
    print("", *report.sections().values(), sep="\n\n")
