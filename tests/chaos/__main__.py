"""`make chaos`. Takes a seed as its argument."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos.audit import chaos

folder = Path(tempfile.mkdtemp(prefix="ninefold-chaos-"))
print(f"This takes a few minutes. The ledger and the replicas' logs are in {folder}, and stay if it fails.")
happened, faults = chaos(folder, conversations=1000, kills=30, pauses=6, seed=int([*sys.argv, 1][1]))
for title, counts in [("What happened", happened), ("What must be zero", faults)]:
    print(title, *(f"{count:7}  {name}" for name, count in counts.items()), sep="\n")
if any(faults.values()):
    sys.exit("FAILED")
shutil.rmtree(folder)
