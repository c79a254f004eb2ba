import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.client import Client
from tests.support.configs import write_config
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, finishing, says
from tests.tools.samples import BILLING, COMMAND, GET

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
CALLER = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}


def test_the_callers_trace_goes_through_run_steps_and_calls_into_remote_tools(spawn, model, tmp_path, stack):
    received = []
    sink = Loopback(
        lambda request: received.append((request.path, request.headers, request.body)) or Raw(200)
    )
    stack.callback(sink.close)
    toolsets = f"""toolsets = ["api", "mcp"]
        [toolsets]
        api = {{ openapi = "{BILLING}", base_url = "{sink.url}", operations = ["getInvoice"], shared = true }}
        mcp = {{ mcp = {json.dumps(COMMAND)}, operations = ["trace"], shared = true }}"""
    write_config(tmp_path, model.url, agent=toolsets)
    server = spawn(OTEL_EXPORTER_OTLP_ENDPOINT=sink.url).ready()
    step = finishing(calls(GET, call("trace"), call("private words")), "tool_calls")
    step.headers["mistral-correlation-id"] = "request-7"
    model.will(step, says("private words"))

    api = Client(server.url).tenant("acme")
    api.start("private words", user="private", headers=CALLER).raise_for_status()
    api.read("/conversations", user="private")
    api.delete("/users/private").raise_for_status()
    server.process.terminate()
    server.process.wait(30)

    exports = [body for path, _, body in received if path == "/v1/traces"]
    batches = [
        batch for body in exports for batch in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    ours = [s for b in batches for scope in b.scope_spans for s in scope.spans if s.trace_id.hex() == TRACE]
    names = {span.span_id: span.name for span in ours}
    children = ["chat small-2603"] * 2 + [
        f"execute_tool {name}" for name in ("getInvoice", "trace", "unknown")
    ]
    assert sorted((span.name, names.get(span.parent_span_id)) for span in ours) == [
        ("POST /conversations", None),
        *((name, "invoke_agent support") for name in children),
        ("invoke_agent support", "POST /conversations"),
    ]
    spans = {span.name: span for span in ours}
    chat, refused = ({a.key: a.value for a in spans[name].attributes} for name in (children[0], children[-1]))
    assert (chat["gen_ai.provider.name"].string_value, chat["gen_ai.usage.input_tokens"].int_value) == (
        "mistral_ai",
        100,
    )
    assert refused["error.type"].string_value == "unknown_tool"
    [sent] = [headers["traceparent"] for path, headers, _ in received if path.startswith("/invoices")]
    for name, seen in [("getInvoice", sent), ("trace", model.sent[3]["content"])]:
        assert seen.startswith(f"00-{TRACE}-{spans[f'execute_tool {name}'].span_id.hex()}")
    assert b"DELETE /users/{user" in b"".join(exports) and b"private" not in b"".join(exports)
    [line, *_] = [json.loads(each) for each in server.output.splitlines() if "tool_call_finished" in each]
    assert (line["trace_id"], line["provider_request_id"]) == (TRACE, "request-7")


@on_one_database
def test_traces_are_off_by_default(api):
    api.start(headers=CALLER).raise_for_status()
    assert "trace_id" not in api.server.logs("run_finished")[0]
