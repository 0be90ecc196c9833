# Prometheus alert rules for Signalbox; docs/metrics.md describes the metrics.
#
# They expect each mesh to be scraped as one job, whose name starts with "signalbox".
# Every router reports every queue of its mesh, so alerts on queues take the maximum.
groups:
  - name: signalbox-router
    rules:
      - alert: SignalboxDown
        expr: up{job=~"signalbox.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          action: Check that the router runs and that its [http] listener can be reached, and read its log.

      - alert: SignalboxMemoryNearLimit
        expr: signalbox_memory_bytes / signalbox_memory_limit_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Messages take {{ $value | humanizePercentage }} of memory_limit on {{ $labels.instance }}."
          action: Find the backlog with `signalbox stat addresses`, and its cause with `signalbox why ADDRESS`.

      - alert: SignalboxConnectionsNearLimit
        expr: signalbox_connections / signalbox_connections_limit > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of max_connections."
          action: Look for a client that leaks them with `signalbox stat connections`, or raise max_connections.

      - alert: SignalboxLinksNearLimit
        expr: signalbox_links / signalbox_links_limit > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of max_links."
          action: Look for a client that leaks them with `signalbox stat connections`, or raise max_links.

      - alert: SignalboxReloadRefused
        expr: signalbox_last_reload_refused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its configuration file, and runs on the former one."
          action: "`signalbox reload` prints the reasons. Mend the file before a restart, which may fail on it."

      - alert: SignalboxLoginsRefused
        expr: sum without (protocol) (rate(signalbox_logins_refused_total[5m])) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps refusing logins."
          action: The log names the peers. Either a client has stale credentials, or somebody is guessing.

      - alert: SignalboxLedgerFailed
        expr: signalbox_ledger_failed == 1
        labels: { severity: critical }
        annotations:
          summary: "The ledger of {{ $labels.instance }} cannot be written, so its stored queues refuse tasks."
          action: The log gives the cause. Free space or mend the disk under data_dir; the router tries again by itself.

  - name: signalbox-messages
    rules:
      - alert: SignalboxMessagesLost
        # A receiver of $events that falls behind is no loss to an application.
        expr: increase(signalbox_messages_lost_total{rule!="$built-in"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} dropped pre-settled messages under the rule {{ $labels.rule }}."
          action: The log names the address and the cause. Senders that must not lose messages should send them unsettled.

      - alert: SignalboxMessagesNotDelivered
        expr: |
          sum without (outcome) (rate(signalbox_messages_settled_total{outcome=~"undelivered|in_doubt", rule!="$built-in"}[5m]))
            / sum without (outcome) (rate(signalbox_messages_settled_total[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the messages under the rule {{ $labels.rule }} on {{ $labels.instance }} end undelivered or in doubt."
          action: Consumers are missing or keep dying. Find the address with `signalbox stat addresses`, then ask `signalbox why ADDRESS`.

  - name: signalbox-mesh
    rules:
      - alert: SignalboxMeshSplit
        # A router forgets one that is out of reach, so this compares with those that are scraped. It suits a job without edge routers.
        expr: min by (job) (signalbox_mesh_routers_reachable) < count by (job) (signalbox_mesh_routers_reachable)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Some routers of {{ $labels.job }} run, but do not reach each other."
          action: Compare `signalbox stat routers` on each. Check the network between their mesh ports, and their logs for refused links.

      - alert: SignalboxRulesDiffer
        expr: max by (job) (signalbox_mesh_routers_differing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The routers of {{ $labels.job }} have different address rules."
          action: "`signalbox stat routers` shows which. Give all the same [[address]] tables, and reload them."

  - name: signalbox-queues
    rules:
      - alert: SignalboxQueueHasNoMember
        expr: |
          max by (job, address, queue) (signalbox_queue_waiting_messages) > 0
            and max by (job, address, queue) (signalbox_queue_members) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Tasks wait in the queue {{ $labels.queue }} of {{ $labels.address }}, which has no member."
          action: Start its workers, or read their logs for why they cannot connect.

      - alert: SignalboxQueueHasNoScheduler
        expr: max by (job, address, queue) (signalbox_queue_without_scheduler) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The queue {{ $labels.queue }} of {{ $labels.address }} has members, but hands out no tasks."
          action: "`signalbox why ADDRESS` says whether it lacks a quorum or a member that can schedule."

      - alert: SignalboxQueueBacklogGrows
        expr: |
          max by (job, address, queue) (signalbox_queue_waiting_messages) > 1000
            and max by (job, address, queue) (deriv(signalbox_queue_waiting_messages[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} messages wait in the queue {{ $labels.queue }} of {{ $labels.address }}, and more keep coming."
          action: Ask `signalbox why ADDRESS`. If all members are busy, add workers or raise their option tasks.

      - alert: SignalboxQueueNeedsOperator
        expr: max by (job, address, queue) (signalbox_queue_parked_keys + signalbox_queue_blocked_keys + signalbox_queue_failed_tasks) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} of {{ $labels.address }} has parked or blocked keys, or failed tasks."
          action: "`signalbox stat keys` gives the errors. Mend the cause, then `signalbox queue ADDRESS retry|skip|resume KEY`."

      - alert: SignalboxSwitchStuck
        expr: max by (job, address, queue) (signalbox_queue_switching) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} of {{ $labels.address }} has been switching its lanes for half an hour."
          action: "`signalbox stat lanes` shows what the old lanes still hold. `signalbox queue ADDRESS clear-stops` ends the switch, and stops those keys."

      - alert: SignalboxQueueStoreNearLimit
        expr: signalbox_queue_stored_bytes / (signalbox_queue_stored_limit_bytes > 0) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} of {{ $labels.address }} takes {{ $value | humanizePercentage }} of max_stored on {{ $labels.instance }}."
          action: Senders are held up at the limit. Add workers, skip failed tasks, or raise max_stored and reload.
