# promtool test rules deploy/alerts_test.yml
#
# Each case has an hour of a fault, mostly beside a near miss. Only the fault may raise an alert.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="signalbox", instance="a"}', values: 0x60 }
      - { series: 'up{job="signalbox", instance="b"}', values: 1x60 }
      - { series: 'up{job="other"}', values: 0x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxDown", alertstate="firing", severity="critical", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_memory_bytes{job="signalbox", instance="a"}', values: 81x60 }
      - { series: 'signalbox_memory_limit_bytes{job="signalbox", instance="a"}', values: 100x60 }
      - { series: 'signalbox_memory_bytes{job="signalbox", instance="b"}', values: 80x60 }
      - { series: 'signalbox_memory_limit_bytes{job="signalbox", instance="b"}', values: 100x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxMemoryNearLimit", alertstate="firing", severity="warning", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_connections{job="signalbox", instance="a"}', values: 91x60 }
      - { series: 'signalbox_connections_limit{job="signalbox", instance="a"}', values: 100x60 }
      - { series: 'signalbox_connections{job="signalbox", instance="b"}', values: 90x60 }
      - { series: 'signalbox_connections_limit{job="signalbox", instance="b"}', values: 100x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxConnectionsNearLimit", alertstate="firing", severity="warning", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_links{job="signalbox", instance="a"}', values: 91x60 }
      - { series: 'signalbox_links_limit{job="signalbox", instance="a"}', values: 100x60 }
      - { series: 'signalbox_links{job="signalbox", instance="b"}', values: 90x60 }
      - { series: 'signalbox_links_limit{job="signalbox", instance="b"}', values: 100x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxLinksNearLimit", alertstate="firing", severity="warning", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_last_reload_refused{job="signalbox", instance="a"}', values: 1x60 }
      - { series: 'signalbox_last_reload_refused{job="signalbox", instance="b"}', values: 1x30 0x30 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxReloadRefused", alertstate="firing", severity="warning", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_logins_refused_total{job="signalbox", instance="a", protocol="amqp"}', values: 0+30x60 }
      - { series: 'signalbox_logins_refused_total{job="signalbox", instance="b", protocol="http"}', values: 0+1x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxLoginsRefused", alertstate="firing", severity="warning", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_ledger_failed{job="signalbox", instance="a"}', values: 0x58 1 1 }
      - { series: 'signalbox_ledger_failed{job="signalbox", instance="b"}', values: 0x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxLedgerFailed", alertstate="firing", severity="critical", job="signalbox", instance="a"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_messages_lost_total{job="signalbox", instance="a", rule="#"}', values: 0x55 1x5 }
      - { series: 'signalbox_messages_lost_total{job="signalbox", instance="b", rule="#"}', values: 7x60 }
      - { series: 'signalbox_messages_lost_total{job="signalbox", instance="b", rule="$built-in"}', values: 0+1x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxMessagesLost", alertstate="firing", severity="warning", job="signalbox", instance="a", rule="#"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_messages_settled_total{job="signalbox", instance="a", rule="#", outcome="accepted"}', values: 0+90x60 }
      - { series: 'signalbox_messages_settled_total{job="signalbox", instance="a", rule="#", outcome="in_doubt"}', values: 0+10x60 }
      - { series: 'signalbox_messages_settled_total{job="signalbox", instance="b", rule="#", outcome="accepted"}', values: 0+1000x60 }
      - { series: 'signalbox_messages_settled_total{job="signalbox", instance="b", rule="#", outcome="undelivered"}', values: 0+1x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxMessagesNotDelivered", alertstate="firing", severity="warning", job="signalbox", instance="a", rule="#"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_mesh_routers_reachable{job="signalbox", instance="a"}', values: 2x50 1x10 }
      - { series: 'signalbox_mesh_routers_reachable{job="signalbox", instance="b"}', values: 2x60 }
      - { series: 'signalbox_mesh_routers_reachable{job="signalbox-alone"}', values: 1x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxMeshSplit", alertstate="firing", severity="critical", job="signalbox"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_mesh_routers_differing{job="signalbox", instance="a"}', values: 1x60 }
      - { series: 'signalbox_mesh_routers_differing{job="signalbox-rolling"}', values: 0x50 1x10 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxRulesDiffer", alertstate="firing", severity="warning", job="signalbox"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_waiting_messages{job="signalbox", instance="a", address="jobs", queue="q"}', values: 3x60 }
      - { series: 'signalbox_queue_members{job="signalbox", instance="a", address="jobs", queue="q"}', values: 0x60 }
      - { series: 'signalbox_queue_waiting_messages{job="signalbox", instance="a", address="well", queue="q"}', values: 3x60 }
      - { series: 'signalbox_queue_members{job="signalbox", instance="a", address="well", queue="q"}', values: 1x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxQueueHasNoMember", alertstate="firing", severity="critical", job="signalbox", address="jobs", queue="q"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_without_scheduler{job="signalbox", instance="a", address="jobs", queue="q"}', values: 1x60 }
      - { series: 'signalbox_queue_without_scheduler{job="signalbox", instance="b", address="jobs", queue="q"}', values: 1x60 }
      - { series: 'signalbox_queue_without_scheduler{job="signalbox", instance="a", address="well", queue="q"}', values: 0x59 1 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxQueueHasNoScheduler", alertstate="firing", severity="critical", job="signalbox", address="jobs", queue="q"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_waiting_messages{job="signalbox", instance="a", address="jobs", queue="q"}', values: 0+100x60 }
      - { series: 'signalbox_queue_waiting_messages{job="signalbox", instance="a", address="well", queue="q"}', values: 9000-100x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxQueueBacklogGrows", alertstate="firing", severity="warning", job="signalbox", address="jobs", queue="q"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_parked_keys{job="signalbox", instance="a", address="jobs", queue="q"}', values: 1x60 }
      - { series: 'signalbox_queue_blocked_keys{job="signalbox", instance="a", address="jobs", queue="q"}', values: 0x60 }
      - { series: 'signalbox_queue_failed_tasks{job="signalbox", instance="a", address="jobs", queue="q"}', values: 0x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxQueueNeedsOperator", alertstate="firing", severity="warning", job="signalbox", address="jobs", queue="q"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_switching{job="signalbox", instance="a", address="jobs", queue="q"}', values: 1x60 }
      - { series: 'signalbox_queue_switching{job="signalbox", instance="a", address="well", queue="q"}', values: 0x40 1x20 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxSwitchStuck", alertstate="firing", severity="warning", job="signalbox", address="jobs", queue="q"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'signalbox_queue_stored_bytes{job="signalbox", instance="a", address="jobs", queue="q"}', values: 81x60 }
      - { series: 'signalbox_queue_stored_limit_bytes{job="signalbox", instance="a", address="jobs", queue="q"}', values: 100x60 }
      - { series: 'signalbox_queue_stored_bytes{job="signalbox", instance="a", address="well", queue="q"}', values: 5x60 }
      - { series: 'signalbox_queue_stored_limit_bytes{job="signalbox", instance="a", address="well", queue="q"}', values: 0x60 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1h
        exp_samples:
          - { labels: 'ALERTS{alertname="SignalboxQueueStoreNearLimit", alertstate="firing", severity="warning", job="signalbox", instance="a", address="jobs", queue="q"}', value: 1 }
