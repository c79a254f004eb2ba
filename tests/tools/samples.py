"""Where the sample servers are, and two calls of the billing API."""

import sys
from pathlib import Path

from tests.support.model import call

BILLING = Path(__file__).with_name("billing.yaml")
GET = call("getInvoice", {"invoice_id": "I1"})
REFUND = call("refundInvoice", {"invoice_id": "I1", "body": {"cents": 5}})
COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
