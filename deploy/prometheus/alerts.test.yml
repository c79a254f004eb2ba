# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: one incident pages, on an old replica or on one first seen with it, and then stops
    interval: 1m
    input_series:
      - { series: 'process_start_time_seconds{instance="old"}', values: "-9000x30" }
      - { series: 'process_start_time_seconds{instance="new"}', values: "0x30" }
      - { series: 'agent_step_ceiling_hits_total{instance="old", agent="a"}', values: "0 0 1x28" }
      - { series: 'agent_step_ceiling_hits_total{instance="new", agent="b"}', values: "1x30" }
      - { series: 'agent_step_ceiling_hits_total{instance="old", agent="long_ago"}', values: "7x30" }
      - { series: 'agent_tool_errors_total{instance="new", agent="a", tool="t", code="outcome_unknown"}', values: "1x30" }
      - { series: 'agent_runs_total{instance="old", agent="a", code="tool_aborted"}', values: "0 0 1x28" }
      - { series: 'agent_runs_total{instance="old", agent="a", code="empty_reply"}', values: "0 0 1x28" }
    promql_expr_test:
      - expr: count by (alertname, agent) (ALERTS{alertstate="firing", severity="page"})
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="StepCeilingHit", agent="a"}', value: 1 }
          - { labels: '{alertname="StepCeilingHit", agent="b"}', value: 1 }
          - { labels: '{alertname="UnknownOutcome", agent="a"}', value: 1 }
          - { labels: '{alertname="RunAborted", agent="a"}', value: 1 }
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }

  - name: the money guards call a person only where one must act
    interval: 1m
    input_series:
      - { series: 'agent_tool_errors_total{tool="settles", code="outcome_unknown"}', values: "0 0 1x5" }
      - { series: 'agent_unsettled_writes_total{tool="settles"}', values: "0x7" }
      - { series: 'agent_unsettled_writes_total{tool="stuck"}', values: "0 0 1x5" }
      - { series: 'agent_reconcile_tries_total{tool="settles", verdict="happened"}', values: "0 0 1x5" }
      - { series: 'agent_reconcile_tries_total{tool="wrong", verdict="disagreed"}', values: "0 0 1x5" }
      - { series: 'agent_rule_verdicts_total{rule="strict", verdict="denied"}', values: "0+9x7" }
      - { series: 'agent_rule_verdicts_total{rule="broken", verdict="failed"}', values: "0 0 1x5" }
      - { series: 'agent_cap_hits_total{cap="soft", action="asked"}', values: "0+9x7" }
      - { series: 'agent_cap_hits_total{cap="once", action="denied"}', values: "0 0 1x5" }
      - { series: 'agent_cap_hits_total{cap="full", action="denied"}', values: "0+2x7" }
    promql_expr_test:
      - expr: count by (alertname, tool, rule, cap) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="UnknownOutcome", tool="stuck"}', value: 1 }
          - { labels: '{alertname="ReconcileDisagreed", tool="wrong"}', value: 1 }
          - { labels: '{alertname="RuleFailed", rule="broken"}', value: 1 }
          - { labels: '{alertname="CapDenials", cap="full"}', value: 1 }

  - name: a dead receiver is noticed on a quiet day too, and one that stumbles is not
    interval: 1m
    input_series:
      - { series: 'agent_webhook_deliveries_total{webhook="dead", outcome="failed"}', values: "0 3 4x4 5x5" }
      - { series: 'agent_webhook_deliveries_total{webhook="dead", outcome="delivered"}', values: "0x12" }
      - { series: 'agent_webhook_deliveries_total{webhook="stumbles", outcome="failed"}', values: "0 1x11" }
      - { series: 'agent_webhook_deliveries_total{webhook="stumbles", outcome="delivered"}', values: "0 1x11" }
      - { series: 'agent_webhook_deliveries_total{webhook="picky", outcome="given_up"}', values: "0x7 1x4" }
      - { series: 'agent_webhook_deliveries_total{webhook="picky", outcome="delivered"}', values: "0+9x12" }
      - { series: 'agent_webhook_pauses_total{webhook="gone"}', values: "0x7 1x4" }
    promql_expr_test:
      - expr: count by (alertname, webhook) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="WebhookFailing", webhook="dead"}', value: 1 }
          - { labels: '{alertname="WebhookGivenUp", webhook="picky"}', value: 1 }
          - { labels: '{alertname="WebhookPaused", webhook="gone"}', value: 1 }

  - name: a ceiling hit names its cause, and says what to do about it
    interval: 1m
    input_series:
      - { series: 'agent_step_ceiling_hits_total{agent="a"}', values: "0 0 2x5" }
      - { series: 'agent_step_ceiling_causes_total{agent="a", cause="looping"}', values: "0 0 1x5" }
      - { series: 'agent_step_ceiling_causes_total{agent="a", cause="progressing"}', values: "0 0 1x5" }
    alert_rule_test:
      - alertname: StepCeilingHit
        eval_time: 2m
        exp_alerts:
          - exp_labels: { agent: a, cause: looping, severity: page }
            exp_annotations:
              summary: "Agent a hit its step ceiling in a loop: fix the result or description, and keep max_steps"
              runbook_url: docs/runbook.md#stepceilinghit
          - exp_labels: { agent: a, cause: progressing, severity: page }
            exp_annotations:
              summary: "Agent a hit its step ceiling while it was making progress: raise max_steps"
              runbook_url: docs/runbook.md#stepceilinghit

  - name: a database that keeps failing pages, one lost connection does not, and lost logs are a ticket
    interval: 30s
    input_series:
      - { series: 'agent_database_errors_total{reason="read_only"}', values: "0+30x12" }
      - { series: 'agent_database_errors_total{reason="timeout"}', values: "0 0 6x10" }
      - { series: 'agent_telemetry_faults_total{instance="a", kind="log"}', values: "0 0 9x10" }
      - { series: 'agent_telemetry_faults_total{instance="a", kind="trace"}', values: "0x12" }
    promql_expr_test:
      - expr: count by (alertname, reason, kind) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="DatabaseUnavailable", reason="read_only"}', value: 1 }
          - { labels: '{alertname="TelemetryLost", kind="log"}', value: 1 }

  - name: rates fire for the sick, and not for the well or the nearly idle
    interval: 1m
    input_series:
      - { series: 'agent_step_ceiling{agent="sick"}', values: "30x40" }
      - { series: 'agent_run_steps_count{agent="sick"}', values: "0+10x40" }
      - { series: 'agent_run_steps_bucket{agent="sick", le="20.0"}', values: "0+9x40" }
      - { series: 'agent_run_steps_bucket{agent="sick", le="30.0"}', values: "0+10x40" }
      - { series: 'agent_run_steps_bucket{agent="sick", le="+Inf"}', values: "0+10x40" }
      - { series: 'agent_step_ceiling{agent="well"}', values: "30x40" }
      - { series: 'agent_run_steps_count{agent="well"}', values: "0+100x40" }
      - { series: 'agent_run_steps_bucket{agent="well", le="20.0"}', values: "0+99x40" }
      - { series: 'agent_run_steps_bucket{agent="well", le="30.0"}', values: "0+100x40" }
      - { series: 'agent_run_steps_bucket{agent="well", le="+Inf"}', values: "0+100x40" }
      - { series: 'agent_tool_calls_total{agent="sick", tool="t"}', values: "0+10x40" }
      - { series: 'agent_repeated_calls_total{agent="sick", tool="t"}', values: "0+1x40" }
      - { series: 'agent_tool_errors_total{agent="sick", tool="t", code="tool_failed"}', values: "0+3x40" }
      - { series: 'agent_tool_calls_total{agent="well", tool="t"}', values: "0+100x40" }
      - { series: 'agent_repeated_calls_total{agent="well", tool="t"}', values: "0+1x40" }
      - { series: 'agent_tool_errors_total{agent="well", tool="t", code="tool_failed"}', values: "0+3x40" }
      - { series: 'agent_tool_errors_total{agent="well", tool="t", code="denied"}', values: "0+50x40" }
      - { series: 'agent_tool_calls_total{agent="idle", tool="t"}', values: "0x30 1x10" }
      - { series: 'agent_tool_errors_total{agent="idle", tool="t", code="tool_failed"}', values: "0x30 1x10" }
      - { series: 'agent_provider_duration_seconds_count{provider="sick"}', values: "0+10x40" }
      - { series: 'agent_provider_errors_total{provider="sick", code="provider_auth"}', values: "0+2x40" }
      - { series: 'agent_provider_duration_seconds_count{provider="well"}', values: "0+100x40" }
      - { series: 'agent_provider_errors_total{provider="well", code="provider_error"}', values: "0+2x40" }
      - { series: 'up{job="ninefold", instance="sick"}', values: "0x40" }
      - { series: 'up{job="ninefold", instance="well"}', values: "1x40" }
    promql_expr_test:
      - expr: count by (alertname, agent, provider, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="StepsCreepingUp", agent="sick"}', value: 1 }
          - { labels: '{alertname="RepeatedCalls", agent="sick"}', value: 1 }
          - { labels: '{alertname="ToolErrorRate", agent="sick"}', value: 1 }
          - { labels: '{alertname="ProviderFaults", provider="sick"}', value: 1 }
          - { labels: '{alertname="ReplicaDown", instance="sick"}', value: 1 }

  - name: summaries that keep failing are a ticket, and one failure or a small share of them is not
    interval: 1m
    input_series:
      - { series: 'agent_summaries_total{agent="sick", outcome="failed"}', values: "0+1x20" }
      - { series: 'agent_summaries_total{agent="sick", outcome="ok"}', values: "0+2x20" }
      - { series: 'agent_summaries_total{agent="busy", outcome="failed"}', values: "0+1x20" }
      - { series: 'agent_summaries_total{agent="busy", outcome="ok"}', values: "0+9x20" }
      - { series: 'agent_summaries_total{agent="once", outcome="failed"}', values: "0 0 1x18" }
      - { series: 'agent_summaries_total{agent="once", outcome="ok"}', values: "0x20" }
    promql_expr_test:
      - expr: count by (alertname, agent, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SummariesFailing", agent="sick", severity="ticket"}', value: 1 }

  - name: withheld replies page and stopped ones are a ticket, but not a few, a small share or what is only observed
    interval: 1m
    input_series:
      - { series: 'agent_runs_total{agent="lies", code=""}', values: "0+10x30" }
      - { series: 'agent_runs_total{agent="lies", code="reply_withheld"}', values: "0+1x30" }
      - { series: 'agent_reply_checks_total{agent="lies", check="false_claim", verdict="stopped"}', values: "0+2x30" }
      - { series: 'agent_reply_checks_total{agent="lies", check="unknown_id", verdict="would_stop"}', values: "0+9x30" }
      - { series: 'agent_runs_total{agent="leaks", code="leaked_tool_call"}', values: "0+1x30" }
      - { series: 'agent_runs_total{agent="busy", code=""}', values: "0+100x30" }
      - { series: 'agent_runs_total{agent="busy", code="reply_withheld"}', values: "0+1x30" }
      - { series: 'agent_reply_checks_total{agent="busy", check="false_claim", verdict="stopped"}', values: "0+3x30" }
      - { series: 'agent_runs_total{agent="once", code="reply_withheld"}', values: "0 0 1x28" }
      - { series: 'agent_reply_checks_total{agent="once", check="false_claim", verdict="stopped"}', values: "0 0 2x28" }
    promql_expr_test:
      - expr: count by (alertname, agent, check, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="RepliesWithheld", agent="lies", severity="page"}', value: 1 }
          - { labels: '{alertname="RepliesWithheld", agent="leaks", severity="page"}', value: 1 }
          - { labels: '{alertname="RepliesStopped", agent="lies", check="false_claim", severity="ticket"}', value: 1 }

  - name: one undelivered message is a ticket, and a channel pages only if most of its messages fail
    interval: 1m
    input_series:
      - { series: 'agent_channel_undelivered_total{kind="twilio", reason="window_closed"}', values: "0x15 1x5" }
      - { series: 'agent_channel_undelivered_total{kind="email", reason="bounced"}', values: "0x20" }
      - { series: 'agent_channel_outgoing_total{kind="email", outcome="sent"}', values: "0x20" }
      - { series: 'agent_channel_outgoing_total{kind="email", outcome="retried"}', values: "0+1x20" }
      - { series: 'agent_channel_incoming_total{kind="twilio", outcome="accepted"}', values: "0x20" }
      - { series: 'agent_channel_incoming_total{kind="twilio", outcome="unauthorized"}', values: "0+1x20" }
      - { series: 'agent_channel_outgoing_total{kind="healthy", outcome="sent"}', values: "0+9x20" }
      - { series: 'agent_channel_outgoing_total{kind="healthy", outcome="retried"}', values: "0+1x20" }
    promql_expr_test:
      - expr: count by (alertname, kind, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="MessageUndelivered", kind="twilio", severity="ticket"}', value: 1 }
          - { labels: '{alertname="ChannelFailing", kind="email", severity="page"}', value: 1 }
          - { labels: '{alertname="ChannelFailing", kind="twilio", severity="page"}', value: 1 }
