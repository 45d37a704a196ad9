# Prometheus alert rules. For the Prometheus operator, put `groups` under the `spec` of a PrometheusRule.
groups:
  - name: crdsync-agent
    rules:
      - alert: CrdsyncCrdHeld
        expr: crdsync_crd_blocked{state="Held"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A change of {{ $labels.crd }} is held.
          description: The old CRD is still in force. `crdsync status` names the commit and the objects.
      - alert: CrdsyncCrdFailed
        expr: crdsync_crd_blocked{state="Failed"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The CRD {{ $labels.crd }} could not be applied.
          description: Run `crdsync status` for the cause.
      - alert: CrdsyncIncident
        expr: increase(crdsync_incidents_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Someone went around crdsync ({{ $labels.reason }}).
          description: Data may be lost at the objects' next write. Read the agent's log and the Warning Events.
      - alert: CrdsyncSourceUnreadable
        expr: rate(crdsync_git_errors_total[10m]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The agent can't read its source.
          description: No new commit is applied. Run `crdsync status` for the cause.
      - alert: CrdsyncRecordFailing
        expr: crdsync_record_failing == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The agent can't use the record of its set.
          description: Nothing is pruned meanwhile. The agent's log has the cause.
  - name: crdsync-guard
    rules:
      - alert: CrdsyncGuardDenies
        expr: sum(increase(crdsync_guard_reviews_total{result="denied"}[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: The guard has denied a change or the deletion of a CRD.
          description: The tool that sent it is stuck. The guard's log names the CRD and the way on.
      - alert: CrdsyncGuardUnreachable
        expr: sum(increase(apiserver_admission_webhook_rejection_count{name="guard.crdsync.io",error_type="calling_webhook_error"}[10m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The API server can't reach the guard, so no CRD can be changed.
          description: Mend its pods, or run `kubectl delete validatingwebhookconfiguration crdsync-guard`.
      - alert: CrdsyncGuardCertificateExpires
        expr: crdsync_guard_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: The guard's certificate expires within a week.
          description: No CRD can be changed after that. The guard's log says why it was not renewed.
