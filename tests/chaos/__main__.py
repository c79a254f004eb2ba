"""`make chaos`. Takes a seed as its argument."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos.audit import chaos

folder = Path(tempfile.mkdtemp(prefix="ninefold-chaos-"))
print(f"This takes about ten minutes. The ledger and the logs are in {folder}, and stay if it fails.")
strikes = {"kill": 30, "pause": 6, "deploy": 8, "restart_database": 1, "go_read_only": 2, "fill_log": 3}
strikes |= {"silence_connections": 6, "lose_acknowledgements": 8}
happened, faults = chaos(folder, conversations=1000, seed=int([*sys.argv, 1][1]), **strikes)
for title, counts in [("What happened", happened), ("What must be zero", faults)]:
    print(title, *(f"{count:7}  {name}" for name, count in counts.items()), sep="\n")
if any(faults.values()):
    sys.exit("FAILED")
shutil.rmtree(folder)
