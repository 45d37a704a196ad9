{{- /* Mistakes that span several values. values.schema.json checks each value on its own. */ -}}
{{- $hasAgent := include "crdsync.agent.enabled" . -}}
{{- if not (or $hasAgent .Values.guard.enabled) -}}
  {{- fail "there is nothing to install: set agent.repo for the agent, guard.enabled=true for the guard, or both" -}}
{{- end -}}
{{- if not .Values.image.repository -}}
  {{- fail "set image.repository to where you have pushed crdsync's image, as in registry.example.com/crdsync" -}}
{{- end -}}

{{- if $hasAgent -}}
{{- with .Values.agent -}}
  {{- if not (or .repo .chart) -}}
    {{- fail "the agent has no source: set agent.repo to a git repository, or agent.chart to a packaged chart" -}}
  {{- else if and .chart (or .repo .ref .path) -}}
    {{- fail "the agent has one source: set either agent.chart, or agent.repo with agent.ref and agent.path" -}}
  {{- else if and .repo .chartVersion -}}
    {{- fail "agent.chartVersion goes with agent.chart: for a git repository, set agent.ref" -}}
  {{- else if regexMatch "^(?i)(https?|oci)://([^/]*:[^/]*|[^/]{30,})@" (.repo | default .chart) -}}
    {{- fail "the source's URL has a password or a token, which everyone who may read pods would see: put it into a Secret instead" -}}
  {{- end -}}
  {{- with .git -}}
    {{- $hasKeys := or .tokenKey .caKey .sshKey .knownHostsKey -}}
    {{- if and $hasKeys (not .secretName) -}}
      {{- fail "set agent.git.secretName to the Secret that has the keys which agent.git names" -}}
    {{- else if and .secretName (not $hasKeys) -}}
      {{- fail "say which keys of agent.git.secretName to use: agent.git.tokenKey for HTTPS, or agent.git.sshKey and agent.git.knownHostsKey for SSH" -}}
    {{- else if and .sshKey (not .knownHostsKey) -}}
      {{- fail "agent.git.sshKey needs agent.git.knownHostsKey, because the agent trusts no SSH server whose host key it does not know" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
