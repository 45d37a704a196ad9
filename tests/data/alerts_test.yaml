rule_files: [../../deploy/alerts/rules.yaml]
tests:
  - interval: 1m
    input_series:
      - series: crdsync_crd_blocked{crd="widgets.example.com",state="Held"}
        values: 1+0x20
      - series: crdsync_guard_reviews_total{result="admitted",dry_run="false"}
        values: 0+5x20
    alert_rule_test:
      - alertname: CrdsyncCrdHeld
        eval_time: 5m
      - alertname: CrdsyncCrdHeld
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, crd: widgets.example.com, state: Held}
            exp_annotations:
              summary: A change of widgets.example.com is held.
              description: The old CRD is still in force. `crdsync status` names the commit and the objects.
      - alertname: CrdsyncGuardDenies
        eval_time: 15m
