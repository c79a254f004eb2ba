# A replica that starts and fails between two scrapes is first seen at 1, which `increase` misses.
# So the alerts on single incidents also count all that a replica younger than their window has seen.
groups:
  - name: ninefold
    rules:
      # The second half covers replicas of an older release, which report no cause.
      - alert: StepCeilingHit
        expr: |
          sum by (agent, cause) (
            increase(agent_step_ceiling_causes_total[10m]) > 0
            or agent_step_ceiling_causes_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
          or on (agent) sum by (agent) (
            increase(agent_step_ceiling_hits_total[10m]) > 0
            or agent_step_ceiling_hits_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: page }
        annotations:
          summary: >-
            Agent {{ $labels.agent }} hit its step ceiling
            {{- if eq $labels.cause "looping" }} in a loop: fix the result or description, and keep max_steps
            {{- else if eq $labels.cause "progressing" }} while it was making progress: raise max_steps
            {{- end }}
          runbook_url: docs/runbook.md#stepceilinghit

      # The second half covers replicas of an older release, which leave every unknown outcome to staff.
      - alert: UnknownOutcome
        expr: |
          sum by (agent, tool) (
            increase(agent_unsettled_writes_total[10m]) > 0
            or agent_unsettled_writes_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
          or sum by (agent, tool) (
            (
              increase(agent_tool_errors_total{code="outcome_unknown"}[10m]) > 0
              or agent_tool_errors_total{code="outcome_unknown"} > 0
                and on (job, instance) time() - process_start_time_seconds < 600
            ) unless on (job, instance) count_over_time(agent_unsettled_writes_total[10m])
          )
        labels: { severity: page }
        annotations:
          summary: "A call to {{ $labels.tool }} may or may not have taken effect"
          runbook_url: docs/runbook.md#unknownoutcome

      - alert: ReconcileDisagreed
        expr: |
          sum by (agent, tool) (
            increase(agent_reconcile_tries_total{verdict="disagreed"}[10m]) > 0
            or agent_reconcile_tries_total{verdict="disagreed"} > 0
              and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: page }
        annotations:
          summary: "The backend of {{ $labels.tool }} contradicts how a write was resolved"
          runbook_url: docs/runbook.md#reconciledisagreed

      - alert: RuleFailed
        expr: |
          sum by (agent, rule) (
            increase(agent_rule_verdicts_total{verdict="failed"}[10m]) > 0
            or agent_rule_verdicts_total{verdict="failed"} > 0
              and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: page }
        annotations:
          summary: "The rule {{ $labels.rule }} of {{ $labels.agent }} could not check a call"
          runbook_url: docs/runbook.md#rulefailed

      - alert: CapDenials
        expr: sum by (cap) (increase(agent_cap_hits_total{action="denied"}[30m])) >= 5
        labels: { severity: ticket }
        annotations:
          summary: "The cap {{ $labels.cap }} keeps denying writes"
          runbook_url: docs/runbook.md#capdenials

      - alert: RunAborted
        expr: |
          sum by (agent, code) (
            increase(agent_runs_total{code=~"tool_aborted|crash_loop|internal_error"}[10m]) > 0
            or agent_runs_total{code=~"tool_aborted|crash_loop|internal_error"} > 0
              and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: page }
        annotations:
          summary: "A run of {{ $labels.agent }} ended in {{ $labels.code }}"
          runbook_url: docs/runbook.md#runaborted

      - alert: RepliesWithheld
        expr: |
          sum by (agent) (increase(agent_runs_total{code=~"reply_withheld|leaked_tool_call"}[30m])) >= 3
          and sum by (agent) (increase(agent_runs_total{code=~"reply_withheld|leaked_tool_call"}[30m]))
            > 0.02 * sum by (agent) (increase(agent_runs_total[30m]))
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Over one in fifty runs of {{ $labels.agent }} ends with its reply withheld"
          runbook_url: docs/runbook.md#replieswithheld

      - alert: RepliesStopped
        expr: |
          sum by (agent, check) (increase(agent_reply_checks_total{verdict="stopped"}[30m])) >= 5
          and sum by (agent, check) (increase(agent_reply_checks_total{verdict="stopped"}[30m]))
            > on (agent) group_left 0.05 * sum by (agent) (increase(agent_runs_total[30m]))
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.check }} stops more than one text in twenty runs of {{ $labels.agent }}"
          runbook_url: docs/runbook.md#repliesstopped

      - alert: StepsCreepingUp
        expr: |
          histogram_quantile(0.95, sum by (le, agent) (increase(agent_run_steps_bucket[30m])))
            > 2 / 3 * max by (agent) (agent_step_ceiling)
          and sum by (agent) (increase(agent_run_steps_count[30m])) >= 10
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "One in twenty runs of {{ $labels.agent }} takes over two thirds of max_steps"
          runbook_url: docs/runbook.md#stepscreepingup

      - alert: RepeatedCalls
        expr: |
          sum by (agent, tool) (increase(agent_repeated_calls_total[30m])) >= 5
          and sum by (agent, tool) (increase(agent_repeated_calls_total[30m]))
            > 0.05 * sum by (agent, tool) (increase(agent_tool_calls_total[30m]))
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Agent {{ $labels.agent }} keeps repeating calls to {{ $labels.tool }}"
          runbook_url: docs/runbook.md#repeatedcalls

      - alert: ToolErrorRate
        expr: |
          sum by (agent, tool) (increase(agent_tool_errors_total{code!~"denied|cancelled|not_run"}[15m])) >= 5
          and sum by (agent, tool) (increase(agent_tool_errors_total{code!~"denied|cancelled|not_run"}[15m]))
            > 0.25 * sum by (agent, tool) (increase(agent_tool_calls_total[15m]))
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Over a quarter of the calls to {{ $labels.tool }} fail"
          runbook_url: docs/runbook.md#toolerrorrate

      - alert: ProviderFaults
        expr: |
          sum by (provider) (increase(agent_provider_errors_total{code!~"context_overflow|filtered_reply"}[10m])) >= 5
          and sum by (provider) (increase(agent_provider_errors_total{code!~"context_overflow|filtered_reply"}[10m]))
            > 0.1 * sum by (provider) (increase(agent_provider_duration_seconds_count[10m]))
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Over a tenth of the attempts at {{ $labels.provider }} fail"
          runbook_url: docs/runbook.md#providerfaults

      - alert: SummariesFailing
        expr: |
          sum by (agent) (increase(agent_summaries_total{outcome="failed"}[30m])) >= 3
          and sum by (agent) (increase(agent_summaries_total{outcome="failed"}[30m]))
            > 0.25 * sum by (agent) (increase(agent_summaries_total[30m]))
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Over a quarter of the summaries of {{ $labels.agent }} fail, so its model is not told of older turns"
          runbook_url: docs/runbook.md#summariesfailing

      - alert: WebhookFailing
        expr: |
          sum by (webhook) (increase(agent_webhook_deliveries_total{outcome!="delivered"}[15m]))
            > sum by (webhook) (increase(agent_webhook_deliveries_total{outcome="delivered"}[15m]))
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "The receiver of {{ $labels.webhook }} is failing, so staff may not hear that they are needed"
          runbook_url: docs/runbook.md#webhookfailing

      - alert: WebhookPaused
        expr: |
          sum by (webhook) (
            increase(agent_webhook_pauses_total[10m]) > 0
            or agent_webhook_pauses_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: page }
        annotations:
          summary: "The receiver of {{ $labels.webhook }} asked to be left alone, so staff may not hear that they are needed"
          runbook_url: docs/runbook.md#webhookpaused

      - alert: WebhookGivenUp
        expr: |
          sum by (webhook) (
            increase(agent_webhook_deliveries_total{outcome="given_up"}[10m]) > 0
            or agent_webhook_deliveries_total{outcome="given_up"} > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: ticket }
        annotations:
          summary: "An event for {{ $labels.webhook }} was given up"
          runbook_url: docs/runbook.md#webhookgivenup

      - alert: MessageUndelivered
        expr: |
          sum by (kind, reason) (
            increase(agent_channel_undelivered_total[10m]) > 0
            or agent_channel_undelivered_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
        labels: { severity: ticket }
        annotations:
          summary: "A customer did not get a message by {{ $labels.kind }}: {{ $labels.reason }}"
          runbook_url: docs/runbook.md#messageundelivered

      - alert: ChannelFailing
        expr: |
          sum by (kind) (increase(agent_channel_outgoing_total{outcome!="sent"}[10m]))
            > sum by (kind) (increase(agent_channel_outgoing_total{outcome="sent"}[10m])) + 2
          or sum by (kind) (increase(agent_channel_incoming_total{outcome=~"refused|unauthorized"}[10m]))
            > sum by (kind) (increase(agent_channel_incoming_total{outcome="accepted"}[10m])) + 2
        for: 3m
        labels: { severity: page }
        annotations:
          summary: "Most messages by {{ $labels.kind }} are being refused, or cannot be sent"
          runbook_url: docs/runbook.md#channelfailing

      - alert: DatabaseUnavailable
        expr: sum by (reason) (increase(agent_database_errors_total[1m])) >= 5
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The database keeps failing: {{ $labels.reason }}"
          runbook_url: docs/runbook.md#databaseunavailable

      - alert: TelemetryLost
        expr: sum by (instance, kind) (increase(agent_telemetry_faults_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} is losing {{ $labels.kind }} records"
          runbook_url: docs/runbook.md#telemetrylost

      - alert: ReplicaDown
        expr: up{job="ninefold"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so its other alerts are blind"
          runbook_url: docs/runbook.md#replicadown
